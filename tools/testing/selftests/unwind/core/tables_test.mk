# SPDX-License-Identifier: GPL-2.0
TABLES_CFLAGS := -O2 -Wall -fno-stack-protector -D_GNU_SOURCE $(KHDR_INCLUDES)

# With no start files there are no relocations, so the text runs wherever it is mapped.
TABLES_LIB_linked := $(SFRAME_CFLAGS) -DFRAME_SIZE=200
TABLES_LIB_small := $(SFRAME_CFLAGS) -DFRAME_SIZE=200
TABLES_LIB_large := $(SFRAME_CFLAGS) -DFRAME_SIZE=2000
TABLES_LIB_no_table := -fomit-frame-pointer -DFRAME_SIZE=200
TABLES_LIB_frame_pointer := -fno-omit-frame-pointer -DFRAME_POINTER -DFRAME_SIZE=200
TABLES_LIBS := $(patsubst %,tables_lib-%.so,linked small large no_table frame_pointer)
TABLES_LIB_both := $(SFRAME_CFLAGS) $(TABLES_LIB_frame_pointer)
TABLES_LIB_both += $(if $(filter s390%,$(TEST_ARCH)),-fomit-frame-pointer -mbackchain)
TABLES_LIBS += tables_lib-both.so

# The libraries clear the frame pointer.  On arm64, gcc saves it only in a frame record.
TABLES_LIB_LAST_arm64 := -fno-omit-frame-pointer

TABLES_PROG_pie := -fPIE -pie
TABLES_PROG_no_pie := -fno-PIE -no-pie
TABLES_PROG_static := -static
TABLES_PROG_stripped := -s
TABLES_PROG_interpreter := -fPIC -shared -nostdlib -Wl,--entry=main
TABLES_PROG_interpreted := -Wl,--dynamic-linker=./tables_prog-interpreter
TABLES_PROGS := $(addprefix tables_prog-,pie no_pie static stripped interpreter interpreted)

TEST_GEN_FILES += $(TABLES_LIBS) $(TABLES_PROGS)

$(OUTPUT)/tables_test: core/tables.S | $(addprefix $(OUTPUT)/,$(TABLES_LIBS) $(TABLES_PROGS))
$(OUTPUT)/tables_test: private LDLIBS += -ldl -L$(OUTPUT) -l:tables_lib-linked.so \
					  -Wl,-rpath,'$$ORIGIN'

$(OUTPUT)/tables_lib-%.so: core/tables_lib.c core/tables.h core/tables_test.mk
	$(call msg,CC,,$@)
	$(Q)$(CC) $(TABLES_CFLAGS) $(TABLES_LIB_$*) $(TABLES_LIB_LAST_$(TEST_ARCH)) \
		-fPIC -shared -nostdlib \
		-Wl,-z,separate-code,-z,max-page-size=4096,--entry=tables_call $< -o $@

$(OUTPUT)/tables_prog-%: core/tables_prog.c common.h core/tables_test.mk
	$(call msg,CC,,$@)
	$(Q)$(CC) $(TABLES_CFLAGS) $(SFRAME_CFLAGS) $(TABLES_PROG_$*) $< -o $@
