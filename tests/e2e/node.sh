#!/bin/sh
# The first process of the node of `cargo xtask e2e`, in its new namespaces. The argument is the node's address.
set -eu
mount --make-rshared /
# The kubelet and containerd write to fixed places in these.
for folder in /run /var/lib /var/log /opt; do
    [ ! -d $folder ] || mount -t tmpfs none $folder
done
hostname node

# Services need a default route. Both ends of this link are inside, so it leads nowhere.
ip link set lo up
ip link add uplink up type veth peer name nowhere
ip link set nowhere up
ip address add "$1/24" dev uplink
ip route add default dev uplink
echo 1 >/proc/sys/net/ipv4/ip_forward

echo ready
# When stdin closes, this process ends, and the kernel kills all the others. Until then the shell reaps orphans.
cat >/dev/null
