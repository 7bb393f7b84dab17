#!/bin/bash
# Callchain names: each kind of recording identifies its files (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/rebuilt.sh
. "$(dirname "$0")/lib/rebuilt.sh"

PERF_EXEC_PATH=$(realpath "$lib/../../..")
export PERF_EXEC_PATH

kernel=$(perf buildid-list -k)

# is_cached BUILD-ID: succeeds if the build ID cache has an entry for that ID.
is_cached() {
	[ -e "$HOME/.debug/.build-id/${1:0:2}/${1:2}" ]
}

install_subject() {
	rm -f "$subject"
	cp "$1" "$subject"
}

# survives_rebuild RECORDING: checks that the build ID cache gives the right names after a
# rebuild, and that no names are shown without the cache.
survives_rebuild() {
	cp "$replacement" "$subject"
	same "$(callers -i "$1")" "3 keep"
	forget
	same "$(callers -i "$1")" "3 [unknown]"
	perf script -i "$1" --kallsyms /dev/null -F ip,dso,srcline >out 2>err
	same "$(grep -c rebuilt_workload.c out || true)" 0
	cp "$original" "$subject"
	same "$(callers -i "$1")" "3 keep"
}

# start_loop FILE: copies FILE to $subject, runs it in the background in its endless mode, and
# sets $pid.
start_loop() {
	install_subject "$1"
	rm -f ready
	"$subject" loop >ready &
	pid=$!
	eventually test -s ready
}

identifies_kernel() {
	perf script -i "$1" --kallsyms /dev/null --show-mmap-events >out 2>err
	grep -q "<$kernel>.*kernel" out
}

only_keep() {
	[[ $1 =~ ^[0-9]+\ keep$ ]] || same "$1" "N keep"
}

for pair in 'first second' 'bare bare2'; do
	read -r original replacement <<<"$pair"
	install_subject "$original"
	for option in --all-kernel -z --aio --threads --overwrite --no-side-tables; do
		[ $option != -z ] || perf check feature -q zstd || continue
		[ $option != --aio ] || perf check feature -q aio || continue
		echo "$original: $option"
		rm -rf perf.data
		if [ $option = --no-side-tables ]; then
			# Without a table, a walk may not get past the C library.
			perf record -q --call-graph sframe $option -e page-faults:u -c 1 \
				-o perf.data -- "$subject"
			cp "$replacement" "$subject"
			perf script -i perf.data -G -F ip,sym,dso >out 2>err
			grep -q '_start (.*subject)' out
			install_subject "$original"
			continue
		fi
		"${record[@]}" $option -o perf.data -- "$subject"
		survives_rebuild perf.data
	done

	echo "$original: a pipe"
	"${record[@]}" -o - -- "$subject" >piped
	survives_rebuild piped

	echo "$original: a merged file, and an archive"
	"${record[@]}" -o perf.data -- "$subject"
	cp "$replacement" "$subject"
	perf inject --merge-callchains -i perf.data -o merged
	identifies_kernel merged
	bash "$PERF_EXEC_PATH/perf-archive.sh" merged >out 2>err
	survives_rebuild merged
	tar xf merged.tar.bz2 -C "$HOME/.debug"
	rm "$subject"
	same "$(callers -i merged)" "3 keep"
	forget

	echo "$original: a program that was deleted before perf attached"
	start_loop "$original"
	install_subject "$replacement"
	"${record[@]}" -o perf.data -p $pid -- sleep 1
	perf trace --call-graph sframe -e getppid --max-events 1 -p $pid -o out 2>err
	grep -q ' keep (.*subject' out
	kill $pid
	only_keep "$(callers)"
	forget

	echo "$original: a chroot"
	mkdir -p jail
	ldd "$original" | grep -o '/[^ ]*' | xargs cp --parents -t jail
	cp "$original" jail/subject
	"${record[@]}" -o perf.data -- chroot jail /subject
	rm -r jail
	same "$(callers)" "3 keep"
	forget
done

echo "A build ID in a section with another name"
objcopy --rename-section .note.gnu.build-id=.note.other first "$subject"
"${record[@]}" -o perf.data -- "$subject"
same "$(callers)" "3 keep"
forget

echo "A file that has gone keeps no other out of the cache"
install_subject first
# shellcheck disable=SC2016 # the inner shell expands $0
"${record[@]}" -o perf.data -- sh -c '"$0"; rm "$0"' "$subject"
is_cached "$(perf buildid-list -i perf.data | awk '/libc[.-]/ { print $1 }')"
forget

echo "With -N nothing is copied"
install_subject first
"${record[@]}" -N -o perf.data -- "$subject"
[ ! -e "$HOME/.debug/.build-id" ]

echo "perf archive adds what a piped recording has not cached"
"${record[@]}" -N -o - -- "$subject" >piped
bash "$PERF_EXEC_PATH/perf-archive.sh" piped >out 2>err
tar tf piped.tar.bz2 >out
grep -q 'subject/.*/elf' out

# ftrace_callers PROGRAM SCRIPT: traces the shell SCRIPT, in which $0 is a copy of PROGRAM, and
# counts the callers of getppid() that got a name, such as "3 keep".
ftrace_callers() {
	forget
	install_subject "$1"
	perf ftrace stack --no-srcline -e syscalls:sys_enter_getppid -- sh -c "$2" "$subject" \
		>out 2>err
	sed -nE 's/^\t(keep|erase)\+.*/\1/p' out | uniq -c | xargs
}

echo "perf ftrace stack, on programs that are gone or replaced at the end"
# shellcheck disable=SC2016 # the inner shell expands $0
{
	same "$(ftrace_callers first '"$0"; rm "$0"')" "3 keep"
	same "$(ftrace_callers bare '"$0"; cp bare2 "$0"')" "3 keep"
	# With no build IDs, the trace does not say which of the two files a frame is in.
	same "$(ftrace_callers bare '"$0"; rm "$0"; cp bare2 "$0"; "$0"')" ""
	grep -q '^No symbols for .*/subject' err
}

echo "Each rotated file has the kernel's ID, and the mappings of the command's children"
install_subject first
rm ready
# shellcheck disable=SC2016 # the inner shell expands $0
"${record[@]}" --switch-output -o rotated -- sh -c '"$0" loop; :' "$subject" >ready &
eventually test -s ready
kill -USR2 $!
eventually compgen -G 'rotated.*' >out
sleep 2
pkill -f "^$subject loop"
wait $!
cp second "$subject"
files=(rotated.*)
same ${#files[@]} 2
only_keep "$(callers -i "${files[1]}")"
identifies_kernel "${files[1]}"

echo "A recording from another kernel gets none of the running one's names"
other=$(tr 0-9a-f 1-9a-f0 <<<"$kernel")
for option in --switch-output --output=foreign; do
	rm -f foreign*
	perf record -q -N --no-bpf-event --call-graph sframe -e sched:sched_switch \
		$option -o foreign -- sleep 0.2
	python3 - "$kernel" "$other" foreign* >elsewhere <<-'EOF'
		import sys
		old, new = map(bytes.fromhex, sys.argv[1:3])
		sys.stdout.buffer.write(open(sys.argv[3], "rb").read().replace(old, new))
	EOF
	perf inject --merge-callchains -i elsewhere -o merged
	if is_cached "$other"; then false; fi
	perf script -i merged -F ip,sym,dso >out 2>err
	same "$(awk '/kernel.kallsyms/ { print $2 }' out | sort -u)" "[unknown]"
done
