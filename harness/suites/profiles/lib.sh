# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for the checks of profiles.  A check runs itself in a guest, with the argument "guest".

# shellcheck source=harness/suites/python/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../python/lib.sh"

POSTGRES=/usr/lib/postgresql/15/bin

build_waiter() {
	gcc -g -O2 -pthread -o waiter "$ROOT/tools/perf/tests/shell/lib/waiting_workload.c"
}

# build_version NAME ROUNDS: two versions of one program, of which the later hashes more.
build_version() {
	gcc -g -O2 -Wall -DROUNDS="$2" -o "$1" "$ROOT/harness/suites/profiles/versions.c"
}

# PostgreSQL refuses to run as root.
as_nobody() {
	if [ "$(id -u)" = 0 ]; then
		setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	else
		"$@"
	fi
}

# On the host, where that takes seconds: leaves database.tar.
make_database() {
	local dir

	"$ROOT/harness/deps" postgres
	dir=$(as_nobody mktemp -d)
	(cd / && as_nobody $POSTGRES/initdb -U postgres -A trust --no-sync --no-locale "$dir" >/dev/null)
	tar -cf database.tar -C "$dir" .
	rm -r "$dir"
}

# In the guest: starts the server with its default settings, and fills pgbench's tables.
start_postgres() {
	export PGHOST=/tmp PGUSER=postgres
	mkdir -m 700 /run/database
	tar -xf database.tar -C /run/database
	chown -R 65534 /run/database
	(cd / && as_nobody $POSTGRES/pg_ctl -s -t 600 -D /run/database -l /run/database/log \
		-o '-k /tmp' start)
	$POSTGRES/pgbench -q -i 2>/dev/null
}
