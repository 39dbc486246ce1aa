#!/bin/sh
# Prints the licences of all that the given packages link.
set -eu

# show TITLE FOLDER fails if the folder has no licence.
show() {
	files=$(find "$2/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name '*.LEGAL.txt' \) ! -name '*.go' | sort)
	[ -n "$files" ] || { echo "$1 has no licence in $2" >&2; exit 1; }
	printf '\n======== %s\n' "$1"
	echo "$files" | while read -r file; do echo && cat "$file"; done
}

echo "Resound includes the software below. The source of each module is at https://pkg.go.dev/MODULE@VERSION."
show dagre syncer/internal/console/static/dagre
modules=$(go list -buildvcs=false -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' "$@")
# Some builds of Go leave their licence out, and this module has the same one.
show Go "$(go list -m -f '{{.Dir}}' golang.org/x/sys)"
echo "$modules" | sort -u | while read -r module folder; do show "$module" "$folder"; done
