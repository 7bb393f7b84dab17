#!/bin/bash
# Deferred callchains get names from the file that ran (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/rebuilt.sh
. "$(dirname "$0")/lib/rebuilt.sh"

echo "Four programs take turns in one inode, and two more in roots that are then gone"
mkdir root
# shellcheck disable=SC2016 # the inner shell expands $0
"${record[@]}" -o perf.data -- sh -ec '
	for program in first second bare bare2; do
		cat $program >"$0"
		chmod +x "$0"
		"$0"
	done
	for program in bare2 first; do
		unshare -m sh -c "mount -t tmpfs none root &&
			cp $program root/subject && root/subject"
	done' "$subject"
cp second "$subject"
same "$(callers -i perf.data)" "3 keep 3 erase 3 keep 6 erase 3 keep"
perf buildid-list -i perf.data >out
grep -q 'libc[.-]' out

echo "Without copies, only the program that is still there has names"
forget
same "$(callers -i perf.data)" "3 [unknown] 3 erase 12 [unknown]"
grep -q 'No symbols for .*/subject: it is gone or has changed' err

echo "perf stack, on a program that has been replaced, with a name that looks like a label"
objcopy --redefine-sym main=$'[incomplete:\e[31m' first "$subject"
"$subject" late '' >ready &
eventually test -s ready
eventually all_asleep $!
mv second "$subject"
perf stack -p $! >out 2>err
grep -qF '[incomplete:\033[31m+0x' out
grep -qF 'jos\303\251/subject (deleted))' out
