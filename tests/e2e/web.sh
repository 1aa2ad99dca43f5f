#!/bin/sh
# Answers with $GREETING. With $FRAGILE, the first connection crashes it, so a module that adds a probe does.
trap 'exit 0' TERM
if [ -n "${FRAGILE:-}" ]; then
    /busybox nc -l -p 8080 &
    wait
    exit 42
fi
echo "$GREETING from $(/busybox hostname)" >/dev/shm/index.html
/busybox httpd -f -p 8080 -h /dev/shm &
wait
