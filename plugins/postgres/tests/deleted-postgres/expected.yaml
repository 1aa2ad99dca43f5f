actions:
- exec:
    command:
    - sh
    - "-c"
    - |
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
    - backup
    - /backups/final-20250101T000000Z.sql.gz
    container: postgres
    pod: shop-primary-0
  key: backup
  timeLimit: 3600
leftOut:
- StatefulSet default/shop-primary
status:
  secret: shop-superuser
  started: true
