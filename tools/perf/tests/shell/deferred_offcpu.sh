#!/bin/bash
# Deferred callchains in perf script offcpu (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/deferred.sh
. "$(dirname "$0")/lib/deferred.sh"

perf check feature -q libpython && perf check feature -q libtraceevent || exit 2
PERF_EXEC_PATH=$(realpath "$lib/../../..")
export PERF_EXEC_PATH

echo "One command says who waited for whom"
perf script offcpu "$program" queue >out 2>err </dev/null
grep -qF 'outer > inner > consume [woken by <b>&producer..\xc3 at produce]' out
grep -qE '^ +[0-9]+ waits?, the longest [0-9,.]+ ms, in thread [0-9]+$' out

python3 - <<-'EOF'
import collections, json, re, xml.etree.ElementTree as tree

titles = [node.text for node in tree.parse("offcpu.svg").iter()
          if node.tag.endswith("title")]
def milliseconds(name):
    return sum(float(re.search(r"\(([\d,.]+) ms", title)[1].replace(",", ""))
               for title in titles if title.startswith(name + " ("))

# The producer works for 40 ms before each of five items.
assert milliseconds("consume") >= 120, titles
assert milliseconds("[woken by <b>&producer..\\xc3]") >= 120, titles
assert milliseconds("produce") >= 120, titles

events = json.load(open("offcpu.json"))["traceEvents"]
stacks, last, seen = collections.defaultdict(list), collections.defaultdict(float), set()
for event in events:
    stack = stacks[event["tid"]]
    if event["ph"] in "BE":
        assert event["ts"] >= last[event["tid"]], event
        last[event["tid"]] = event["ts"]
        stack.append(event["name"]) if event["ph"] == "B" else stack.pop()
        seen.add(";".join(stack))
assert not any(stacks.values()), stacks
assert any(re.search(r"main;outer;inner;consume;.*\[woken by <b>", stack) for stack in seen), seen
assert any("produce;spin" in stack for stack in seen), seen
assert any(event.get("flow_out") for event in events)
EOF

echo "A lock has its name, its waits and the stack that released it"
perf script record offcpu -q -B -o perf.data -- "$program" lock 2>err
perf script report offcpu >out 2>err
sed -n '/^Locks:/,/^$/p' out | grep -A 4 -E ' s  locks\+0x[0-9a-f]+ at 0x' >lock
# The lock is held for 0.5, 1 and 1.5 seconds.  The waiter may come late on a busy machine.
awk 'NR == 1 { total = $1 } NR == 2 { waits = $1; sub(",", "", $5); longest = $5 / 1000 }
     END { exit !(waits >= 2 && waits <= 3 && longest > 0.75 && total > longest + 0.25) }' lock
grep -q '100% waited in take_turns > take_turn$' lock
grep -q '100% released by a program in main > outer > inner > hold_lock$' lock

echo "A module's frames are the kernel's, and the waits that are left out are counted"
python3 - "$PERF_EXEC_PATH/scripts/python/offcpu.py" >out <<-'EOF'
import runpy, sys, types

sys.modules["perf_trace_context"] = types.SimpleNamespace(common_flags=None,
                                                          perf_variable=lambda *_: None)
script, sys.argv = sys.argv[1], ["offcpu"]
offcpu = runpy.run_path(script)

def switch_out(time):
    chain = [{"sym": {"name": "xfs_file_fsync"}, "dso": "[xfs]", "kernel": True},
             {"sym": {"name": "commit"}, "dso": "/bin/db"}]
    offcpu["trace_unhandled"]("sched__sched_switch", None, {"prev_state": 2, "prev_pid": 700},
        {"comm": "db", "callchain": chain, "sample": {"pid": 7, "tid": 7, "time": time}})

def switch_in(time):
    offcpu["context_switch"](time, 0, 7, 7, -1, -1, -1, False)

offcpu["thread_named"](0, 7, 7, "db")
switch_in(10)
switch_out(20)
switch_out(30)
switch_in(40)
offcpu["trace_unhandled"]("syscalls__sys_enter_futex", None, {"op": 0, "uaddr": 4096},
                          {"sample": {"pid": 7, "tid": 7, "time": 50}})
switch_out(60)
switch_in(70)
offcpu["trace_end"]()
EOF
grep -qF ' db: commit [waker' out
grep -q '^Left out: 1 wait whose end was lost' out
grep -q '^Left out: 1 wait that began before' out

echo "A futex that no thread releases is not a lock"
same "$(sed -n '/^Locks:/p' out)" ""

echo "With -a, a timer and another program are seen as wakers"
perf script record offcpu -a -q -B -o perf.data -- sh -c 'sleep 1 | cat' 2>err
perf script report offcpu --folded folded >out 2>err
grep -q '^sleep;.*nanosleep.*;\[woken by an interrupt\];.*hrtimer_wakeup' folded
grep -q '^cat;.*;\[woken by sleep\];' folded

echo "A wait that never ends lasts as long as the recording"
perf script record offcpu -q -B -o 'a file' -- "$program" sleep 1 >ready 2>err &
eventually test -s ready
sleep 2
pkill -TERM -f '^perf record .*a file'
wait $! || true
perf script report offcpu --input='a file' --folded folded >out 2>err
[ "$(sed -n 's/.*;inner;sleep_for_ever;.*;\[still waiting\] //p' folded)" -gt 1000000 ]
