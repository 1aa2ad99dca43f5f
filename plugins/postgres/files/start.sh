# Starts a primary or, if $PRIMARY is set, a replica of that address.
set -eu
trap 'exit 1' TERM INT
set -- -c config_file=/files/postgresql.conf
upstream="host=${PRIMARY:-} user=postgres connect_timeout=10 sslmode=verify-full sslrootcert=/tls/replica/ca.crt"
upstream="$upstream sslcert=/tls/replica/tls.crt sslkey=/tls/replica/tls.key"

# The data gets its name only once it is whole, and is never replaced.
until [ -e "$PGDATA" ]; do
    rm -rf "$PGDATA.new"
    if [ -z "${PRIMARY:-}" ]; then
        initdb --pgdata="$PGDATA.new" --auth=reject --encoding=UTF8 --locale=C.UTF-8 --data-checksums
    elif ! pg_basebackup --pgdata="$PGDATA.new" --dbname="$upstream" --checkpoint=fast; then
        sleep 2
        continue
    fi
    mv "$PGDATA.new" "$PGDATA"
done
# The kubelet may have opened it to the group, and a process id from another container means nothing.
chmod 700 "$PGDATA"
rm -f "$PGDATA/postmaster.pid"

if [ -n "${PRIMARY:-}" ]; then
    touch "$PGDATA/standby.signal"
    # A replica cannot start with less of these than the primary has, and a lower value reaches it first.
    for pair in max_connections:max_connections max_worker_processes:max_worker_processes \
        max_wal_senders:max_wal_senders max_prepared_transactions:max_prepared_xacts \
        max_locks_per_transaction:max_locks_per_xact; do
        least=$(LC_ALL=C pg_controldata | sed -n "s/^${pair#*:} setting: *//p")
        own=$(postgres -C "${pair%:*}" "$@")
        [ "$own" -ge "$least" ] || set -- "$@" -c "${pair%:*}=$least"
    done
    set -- "$@" -c "primary_conninfo=$upstream"
fi

postgres "$@" &
server=$!
# On TERM the server would wait for every client to leave.
trap 'kill -INT $server' TERM INT

# Takes up a renewed certificate.
loaded=$(cat /tls/server/*.crt)
while sleep 30; do
    present=$(cat /tls/server/*.crt) || continue
    [ "$present" = "$loaded" ] || kill -HUP $server
    loaded=$present
done &

# A signal ends the first wait early.
wait $server || wait $server
