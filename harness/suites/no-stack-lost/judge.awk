# SPDX-License-Identifier: GPL-2.0
#
# Reads "nm -n" of storm, and then "perf script -F trace,stackend,ip" of it.  Prints
# how many of its counted calls were sampled, how many marked ones have a wrong stack,
# and how many samples of any call have none.
#
# The names are nm's, since perf has none for a process whose fork record was lost.

function name_of(address,	padded, i) {
	if (!(address in names)) {
		padded = substr("0000000000000000", length(address) + 1) address
		for (i = nr_symbols; i && ("x" starts[i]) >= ("x" padded); i--)
			;
		names[address] = i ? symbols[i] : "label"
	}
	return names[address]
}

FNR == NR {
	if ($2 ~ /^[tTW]$/) {
		starts[++nr_symbols] = $1
		symbols[nr_symbols] = $3
	}
	next
}

function finish(	expected, i) {
	if (!have)
		return
	have = 0
	if (frames == "" || frames == " label") {
		missing++
	} else if (mark) {
		expected = " leaf"
		for (i = 13; i > 7; i--)
			expected = expected " digit" substr(mark, i, 1)
		if (index(frames, expected " marked ") != 1 || frames !~ / (_start|_*clone3|thread_start)$/)
			if (wrong++ < 5)
				print "# " mark ":" frames >"/dev/stderr"
	}
	counted += mark ~ /^abcd/
}

/^ *NR / {
	finish()
	have = 1
	frames = ""
	mark = $8
	sub(/\).*/, "", mark)
	if (length(mark) != 13 || mark !~ "^abc[de]" sprintf("%03x", $2))
		mark = ""
}

/^\t/ { frames = frames " " name_of($1) }

END {
	finish()
	print counted + 0, wrong + 0, missing + 0
}
