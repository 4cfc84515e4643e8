#!/usr/bin/env bash
# Packs a release into dist, for `make dist`. Usage: dist.sh VERSION 'OS/ARCH...' BUILD_COMMAND...
# It keeps to what both Linux and macOS have: Bash 3.2, GNU or BSD tar, and sha256sum or shasum.
set -euo pipefail
version=$1 platforms=$2
shift 2
export GO=${GO:-go} LC_ALL=C TZ=UTC COPYFILE_DISABLE=1
umask 022

fail() {
	echo "make dist: $*" >&2
	exit 1
}

[[ $version ]] || fail "git gives no version here; name one, as in: make dist VERSION=v1.0.0"
[[ $version =~ ^[0-9A-Za-z][0-9A-Za-z.+-]*$ ]] || fail "VERSION \"$version\" may hold only letters, digits and . + -"
[[ ${platforms// /} ]] || fail "PLATFORMS is empty; give some, as in: PLATFORMS='linux/amd64 darwin/arm64'"
known=$($GO tool dist list)
for platform in $platforms; do
	grep -qxF -- "$platform" <<<"$known" || fail "\"$platform\" is not one of Go's platforms; give OS/ARCH, such as linux/amd64"
done

# Stray files stay out, since one beside the Compose file may hold secrets.
documents() {
	set -- LICENSE README.md deploy docs examples sdk/python/examples sdk/typescript/examples
	if [[ -e .git ]]; then git ls-files -- "$@"; else find "$@" -type f ! -path '*/.*'; fi
}

# Order, owners, modes and times are fixed, so that the same sources give the same bytes.
archive() (
	cd "$1"
	owner=(--uid 0 --gid 0)
	[[ $(tar --version) != *'GNU tar'* ]] || owner=(--owner 0 --group 0)
	chmod -R u=rwX,go=rX "$2"
	find "$2" -exec touch -t "$modified" {} +
	find "$2" | sort | tar -cf - --format ustar "${owner[@]}" --numeric-owner --no-recursion -T - | gzip -n
)

checksum() {
	if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

modified=200001010000
[[ ! -e .git ]] || modified=$(git log -1 --no-show-signature --format=%cd --date=format-local:%Y%m%d%H%M.%S)
host=$($GO env GOHOSTOS)/$($GO env GOHOSTARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

for platform in $platforms; do
	export GOOS=${platform%/*} GOARCH=${platform#*/}
	name=weir_${version}_${GOOS}_$GOARCH
	echo "Building $name"
	documents | while IFS= read -r file; do
		mkdir -p "$work/$name/$(dirname "$file")"
		cp "$file" "$work/$name/$file"
	done
	"$@" -o "$work/$name/weir" ./cmd/weir
	scripts/licenses.sh >"$work/$name/THIRD-PARTY-LICENSES"
	# The linker says nothing if the variable that it was told to set is gone.
	if [[ $platform == "$host" && $("$work/$name/weir" version) != "weir $version,"* ]]; then
		fail "the binary does not report version $version"
	fi
	archive "$work" "$name" >"$work/dist/$name.tar.gz"
done

if [[ -x ${PYTHON:-} ]]; then
	"$PYTHON" -m build --wheel --no-isolation --outdir "$work/dist" sdk/python >/dev/null
else
	echo "Leaving out the Python SDK's wheel; run make sdk-tools first" >&2
fi
if [[ -d sdk/typescript/node_modules ]]; then
	(cd sdk/typescript && npm pack --silent --pack-destination "$work/dist")
else
	echo "Leaving out the TypeScript SDK's tarball; run make sdk-tools first" >&2
fi

(cd "$work/dist" && files=(*) && checksum "${files[@]}" | tee "weir_${version}_checksums.txt")
mkdir -p dist
mv "$work"/dist/* dist
