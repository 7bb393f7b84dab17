#!/bin/bash
# perf sframe: code without CFI gets rules from its instructions
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/sframe.sh
. "$(dirname "$0")/lib/sframe.sh"

[ "$(uname -m)" = x86_64 ] || exit 2

# expected FRAME: prints the right rules for no_cfi in sframe_rules.S, built with -DFRAME=FRAME.
expected() {
	echo "0-1 cfa=rsp+8 ra=*(cfa-8)
1-5 cfa=rsp+16 ra=*(cfa-8)
5-9 cfa=rsp+$((16 + $1)) ra=*(cfa-8)
9-10 cfa=rsp+16 ra=*(cfa-8)
10-11 cfa=rsp+8 ra=*(cfa-8)"
}

build_library small -DNO_CFI -DFRAME=32 -Wl,--build-id=0x12345678
same "$(rules small)" "$(expected 32)"
same "$(perf sframe check small)" "small: 100.00% of 11 bytes of code covered
  100.00%         11  side table, proven from the code itself"

echo "The cached table is not used for a file that differs only in its code"
build_library large -DNO_CFI -DFRAME=64 -Wl,--build-id=0x12345678
same "$(rules large)" "$(expected 64)"
same "$(find .debug/.sframe -type f | wc -l)" 1
