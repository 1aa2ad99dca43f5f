#!/bin/sh
# Writes the fixtures of a release into the folder of that version, which holds its guest/ and objects.yaml.
# Run it once, on the release's own code, with the PATH and KUBECONFIG that `cargo xtask demo --keep` prints,
# and a cargo that has the target wasm32-unknown-unknown.
set -eu
version=${1:?usage: freeze.sh VERSION}
name=release-$(echo "$version" | tr . -)
cd "$(dirname "$0")/$version"
[ ! -e cluster.json ] || { echo "$version is frozen already; give a new release a folder of its own" >&2 && exit 1; }

cp -R ../../../wit .

# Small, and with none of the builder's paths in its panic messages.
target=../../../target/freeze
libraries=$(printf ' --remap-path-prefix=%s=libraries' "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*)
RUSTFLAGS=$libraries CARGO_PROFILE_PLUGIN_OPT_LEVEL=z CARGO_PROFILE_PLUGIN_STRIP=true \
    cargo build --manifest-path guest/Cargo.toml --profile plugin --target wasm32-unknown-unknown --target-dir $target
package=$(sed -n 's/^name = "\(.*\)"$/\1/p' guest/Cargo.toml)
rehook componentize "$target/wasm32-unknown-unknown/plugin/$package.wasm" guest.wasm

# One line for each command, and one for each of its flags.
flags() {
    echo "$*"
    rehook "$@" --help | sed -n "s/^ *\(-., \)\{0,1\}\(--[a-z-]*\)\( <.*\|\[=.*\|  .*\)\{0,1\}$/$* \2/p"
}
for command in $(rehook completions fish | sed -n 's/.*needs_command" -f -a "\([a-z]*\)".*/\1/p' | grep -vx help); do
    flags "$command"
done >flags.txt
for command in status history approve abort resume undo; do
    flags rollout $command
done >>flags.txt

rehook run --shard "$name" &
trap 'kill $!' EXIT
install() {
    rehook install guest.wasm --name "$name" --shard "$name" --yes "$@"
}
kubectl create namespace "$name"
install --set text=first --namespaces "$name" --selector '!elsewhere' --grant read:pods --allow-registry r.example
kubectl apply --server-side --namespace "$name" -f objects.yaml
kubectl wait --namespace "$name" --for condition=Ready keepsake/heirloom
kubectl patch plugin "$name" --type merge --patch '{"spec": {"limits": {"timeMillis": 60000}}}'
# A swap, so that the Plugin has a rehearsal, a canary and a history.
install --set 'text=from the config' --steps 50,100
kubectl wait --namespace "$name" --for delete job/once
rehook record keepsake/heirloom --namespace "$name" --file recording.yaml
# Owners come before what they own.
get() {
    kubectl get --show-managed-fields --output json "$@"
}
{
    # Children name the first as an owner, and their claims are signed with the key. It is that of a cluster long gone.
    get namespaces kube-system "$name"
    get secret rehook-key --namespace rehook-system
    get crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,configmaps --all-namespaces \
        --selector "rehook.dev/installed-for=$name"
    get plugin "$name"
    get keepsakes,configmaps,secrets --namespace "$name"
    get serviceaccount contributed --namespace "$name"
} >cluster.json
