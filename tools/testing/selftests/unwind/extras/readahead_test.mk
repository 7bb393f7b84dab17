# SPDX-License-Identifier: GPL-2.0
readahead_test.helpers := expected
$(OUTPUT)/readahead_test: | $(OUTPUT)/tables_lib-large.so
