# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that source this use the variables
#
# For the checks of code that has no CFI, on the host and in the guest.

# shellcheck source=harness/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/common.sh"

OUT=$BUILD/infer

build_emulate() {
	build_judge "$HERE/emulate.c" -lZydis
}

# survey [OPTION...] PATH...
survey() {
	"$HERE/survey.py" "$OUT/emulate" "$@"
}
