# SPDX-License-Identifier: GPL-2.0
#
# Reads "perf script -F trace,stackend,ip,sym" of storm.  Prints how many of its
# counted calls were sampled, how many marked ones have a wrong stack, and how many
# samples of any call have none.

function finish(	expected, i) {
	if (!have)
		return
	have = 0
	if (frames == "" || frames == " [incomplete:missing]") {
		missing++
	} else if (mark) {
		expected = " leaf"
		for (i = 13; i > 7; i--)
			expected = expected " digit" substr(mark, i, 1)
		if (index(frames, expected " marked ") != 1 || frames !~ / (_start|_*clone3)$/)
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

/^\t/ { frames = frames " " $2 }

END {
	finish()
	print counted + 0, wrong + 0, missing + 0
}
