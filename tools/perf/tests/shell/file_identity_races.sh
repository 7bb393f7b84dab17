#!/bin/bash
# Callchain names: no race keeps a file out of the build ID cache
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=tools/perf/tests/shell/lib/rebuilt.sh
. "$(dirname "$0")/lib/rebuilt.sh"

cc -O2 -shared -fPIC -o races.so "$lib/cache_races.c"

# Use the program without a build ID.  A file with one is cached again when the recording ends,
# which would hide a lost race.  lib/cache_races.c describes the races.
for race in mkdir link kill; do
	echo "The race: $race"
	cp bare "$subject"
	RACE=$race LD_PRELOAD=$dir/races.so "${record[@]}" -o perf.data -- "$subject"
	rm "$subject"
	same "$(callers -i perf.data)" "3 keep"
	forget
done
