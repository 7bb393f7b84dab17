#!/bin/bash
# perf sframe: the cache of tables
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/sframe.sh
. "$(dirname "$0")/lib/sframe.sh"

cache=.debug/.sframe

build_id() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# only_cached FILE...: checks that the cache has tables for these files and for no others.
only_cached() {
	same "$(find "$cache" -type f -name '*-*' -printf '%f\n' | sed 's/-.*//' | sort)" \
	     "$(for file; do build_id "$file"; done | sort)"
}

# entry_is reused|remade: dumps the rules of the program "plain", and checks that they are right.
# Also checks that perf reused the cache file $entry, or remade it, as the argument says.
entry_is() {
	ln -f "$entry" before
	perf sframe dump plain | cmp - right
	same "$([ before -ef "$entry" ] && echo reused || echo remade)" "$1"
}

build_program plain
echo "An entry is named by the build ID, and is used again"
perf sframe dump plain >right
only_cached plain
entry=$(echo $cache/*)
entry_is reused

echo "An entry is made again if it is damaged, cut short, or writable by others"
for offset in 0 100 470 $(($(stat -c %s "$entry") - 1)); do
	poke "$entry" "$offset" $(($(od -An -tu1 -N1 -j "$offset" "$entry") ^ 0x55))
	entry_is remade
done
truncate -s -1 "$entry"
entry_is remade
chmod g+w "$entry"
entry_is remade

echo "The table of another file with the same build ID is not used"
build_program forged -O0 "-Wl,--build-id=0x$(build_id plain)"
mv "$entry" genuine
perf sframe convert forged
mv $cache/* "$entry"
entry_is remade

echo "A file without a build ID is cached too"
build_program nameless -Wl,--build-id=none
perf sframe convert nameless
same "$(find $cache -name 'none-*' | wc -l)" 1

echo "A cache that cannot be written does no harm"
perf --buildid-dir /dev/null sframe dump plain | cmp - right

echo "Past its limit, the cache loses the entry that was used longest ago"
rm -r .debug
printf '[buildid]\n\tsframe-limit = 128k\n' >.perfconfig
build_program second -Wl,--build-id=0x22222222
build_program third -Wl,--build-id=0x33333333
perf sframe convert plain second
touch -d '2 hours ago' "$cache/$(build_id plain)"-*
touch -d '3 hours ago' $cache/22222222-*
perf sframe convert second third
only_cached second third

echo "A table that is larger than the limit is refused"
printf '[buildid]\n\tsframe-limit = 100\n' >.perfconfig
same "$(outcome perf sframe convert plain)" \
     "Cannot write to the cache in $dir/.debug: File too large
plain: File too large
status 1"
only_cached second third
rm .perfconfig

echo "--purge-all removes the tables, and nothing else"
touch $cache/notes
perf buildid-cache --purge-all 2>/dev/null
same "$(ls $cache)" notes

echo "The cache's directory can be relative"
perf --buildid-dir relative/dir sframe convert plain
cache=relative/dir/.sframe only_cached plain

echo "A symbolic link in place of the directory is not followed"
mkdir elsewhere
rm -r $cache
ln -s ../elsewhere $cache
same "$(outcome perf sframe convert plain | tail -n 1)" "status 1"
same "$(ls elsewhere)" ""
