# Dumps all roles and databases to the file $1, which exists only once it is whole.
set -eu
part=$(mktemp "$1.XXXXXX")
trap 'rm -f "$part" "$part.ok"' EXIT
# sh may have no pipefail.
{ pg_dumpall && touch "$part.ok"; } | gzip >"$part"
[ -e "$part.ok" ]
sync "$part"
mv "$part" "$1"
sync "${1%/*}"
