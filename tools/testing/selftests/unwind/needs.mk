# SPDX-License-Identifier: GPL-2.0
#
# Lists the Kconfig symbols of each of $(PROGRAMS).  The list is always written afresh,
# since no file's time shows that a program has been removed.

.PHONY: $(OUTPUT)/needs.txt
$(OUTPUT)/needs.txt:
	@printf '%s\n' $(foreach name,$(PROGRAMS),'$(strip $(name) UNWIND_USER $($(name).needs))') >$@
