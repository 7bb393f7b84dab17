# SPDX-License-Identifier: GPL-2.0
stuck_test.helpers := builder code expected fuse jit session
$(OUTPUT)/stuck_test: core/tables.S | $(OUTPUT)/tables_lib-small.so
