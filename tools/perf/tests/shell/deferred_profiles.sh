#!/bin/bash
# Deferred callchains in pprof and flame graphs (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libpython && perf check feature -q zlib || exit 2
PERF_EXEC_PATH=$(realpath "$lib/../../..")
export PERF_EXEC_PATH
record=(perf record -B -e cpu-clock -F 499 --call-graph sframe)
quick=(--kallsyms /dev/null)

# shares FILE: prints "WHOLE of ALL" for each count of complete stacks in FILE.
shares() {
	sed -nE -e 's/.*complete \(([0-9]+ of [0-9]+).*/\1/p' \
		-e 's/.* ([0-9]+ of [0-9]+) user stacks.*/\1/p' "$1"
}

echo "A recording ends with advice on other tools"
"${record[@]}" -o 'a file' -- "$program" spin 200 >out 2>err
grep -q 'perf inject --merge-callchains' err

echo "A profile has the stacks of perf script"
perf data convert -i 'a file' "${quick[@]}" --to-pprof profile 2>err
perf script -i 'a file' "${quick[@]}" -F ip,sym 2>err |
	awk -v RS= -F '\n' '{ for (i = NF; i; i--) { sub(/^[ \t]*[0-9a-f]+ /, "", $i);
		sub(/ \(inlined\)$/, "", $i); printf "%s;", $i }; print "" }' |
	LC_ALL=C sort >expected
PYTHONPATH=$PERF_EXEC_PATH/scripts/python/Perf-Trace-Util/lib/Perf/Trace python3 - <<-'EOF' >out
from Pprof import read_profile

for sample in read_profile(open("profile", "rb").read()).samples:
    for _ in range(sample.values[0]):
        print("".join(frame.name + ";" for frame in sample.stack))
EOF
grep -q 'main;outer;inner;spin;inlined_loop;$' out
LC_ALL=C sort out | diff - expected

echo "A full disk leaves no half-written profile"
mkdir full
unshare -m sh -ec 'mount -t tmpfs -o size=4k tmpfs full; head -c 4096 /dev/zero >full/filler
	perf data convert -i "a file" --kallsyms /dev/null --to-pprof full/profile && exit 1
	ls -A full' >out 2>err
grep -q 'No space left' err
same "$(cat out)" filler

echo "A pipe and each rotated file have their share of complete stacks, as a reader counts it"
"${record[@]}" -o - -- "$program" queue 2>written | perf data convert "${quick[@]}" \
	--to-pprof /dev/null 2>counted
"${record[@]}" --call-graph sframe,8 --switch-output=1s -o rotated -- \
	"$program" spin 1500 >out 2>>written
for file in rotated.*; do
	perf data convert -i "$file" "${quick[@]}" --to-pprof /dev/null 2>>counted
done
[ "$(shares written | wc -l)" -ge 3 ]
same "$(shares written)" "$(shares counted)"

echo "The scripts read the file that -i names, wherever that option stands"
perf script report flamegraph -i 'a file' "${quick[@]}" >out 2>err
grep -q 'class="inlined.*<title>inlined_loop (' flamegraph.html
perf script -i profile report flamegraph -o from-profile.svg >out 2>err
grep -q '<title>inlined_loop (' from-profile.svg
perf script report flamegraph --format json -i 'a file' >out 2>err
grep -q '"n": "spin"' stacks.json
perf script report gecko -i 'a file' --save-only gecko.json >out 2>err
grep -q '"spin (in ' gecko.json

echo "They read a pipe rather than perf.data"
echo stale >perf.data
"${record[@]}" -q -o - -- "$program" spin 100 >piped
for reader in 'report flamegraph --threads' 'report gecko --save-only gecko.json' '-F ip,sym'; do
	# shellcheck disable=SC2002,SC2086 # it must be a pipe, and the reader has several words
	cat piped | perf script $reader >out 2>err
done
grep -q ' spin$' out
grep -qE '<title>[^<]* [0-9]+ \(' flamegraph.html

echo "A FIFO in the place of a perf map hangs no reader"
perf record -q -B -e page-faults -c 1 -d -o anonymous -- python3 -c 'import mmap, os
mmap.mmap(-1, 1, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC)[0] = 1
print(os.getpid())' >pid
map=/tmp/perf-$(cat pid).map
mkfifo "$map"
timeout 100 perf script -i anonymous "${quick[@]}" -F ip,addr,sym,dso >out 2>err || true
rm "$map"
grep -qF "($map)" out

echo "One command records, and says what has become slower"
perf script flamegraph --compare profile -B -e cpu-clock -F 499 -- "$program" spin 1000 >out 2>err
grep -A 1 ' (all)$' out | grep -qE '^ +\+[0-9,.]+ ms .* inlined_loop < spin < inner < outer$'
grep -q 'class="more.*<title>spin (.*; before ' flamegraph.html

echo "A damaged profile gets a message"
head -c 100 profile >short
if perf script report flamegraph -i short >out 2>err; then false; fi
grep -q '^flamegraph: the profile is damaged' err
rm flamegraph.html
if perf script report flamegraph -i profile --compare short >out 2>err; then false; fi
grep -q '<title>spin (' flamegraph.html

echo "Help needs no recording"
perf script offcpu --help >out 2>err
grep -q '^usage: perf script report offcpu' out
[ ! -s err ]
perf script gecko --help >out 2>err
grep -q '^usage: perf script gecko' out
