#!/bin/sh
# Prints the version of the checkout: its tag, or else one that sorts after the
# last tag and names the commit, such as v1.2.3+20310409120000.1a2b3c4.dirty.
set -eu

if ! commit=$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h 2>/dev/null); then
	echo v0.0.0+unknown
	exit
fi
dirty=$([ -z "$(git status --porcelain)" ] || echo .dirty)
if [ -n "$dirty" ] || ! git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null; then
	echo "$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || echo v0.0.0)+$commit$dirty"
fi
