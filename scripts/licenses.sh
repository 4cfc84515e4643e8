#!/usr/bin/env bash
# Prints the licences and notices of Go and of each module that is linked into weir. They must go wherever the binary goes.
set -euo pipefail
export LC_ALL=C CGO_ENABLED=0
go=${GO:-go}

show() {
	printf '======== %s: %s\n\n' "$1" "${2##*/}"
	cat "$2"
	echo
}

# Homebrew keeps Go's licence above GOROOT, and Debian with its documents.
root=$($go env GOROOT)
for file in "$root/LICENSE" "$root/../LICENSE" /usr/share/doc/golang-*-go/copyright ''; do
	[[ ! -f $file ]] || break
done
[[ $file ]] || { echo "Go's licence is not in $root; use a toolchain from go.dev." >&2; exit 1; }
show Go "$file"

$go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/weir | sort -u |
	while read -r module dir; do
		files=$(find "$dir" -type f ! -name '*.go' \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)
		[[ $files ]] || { echo "$module has no licence file." >&2; exit 1; }
		while IFS= read -r file; do show "$module$(dirname "${file#"$dir"}")" "$file"; done <<<"$files"
	done
