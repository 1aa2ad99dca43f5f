#!/bin/sh
# Removes what `cargo xtask e2e` put into a cluster that it does not own. That cluster had none of it before.
# Arguments: the paths of kubectl, helm and rehook, then each plugin's CRD and each namespace, as KIND/NAME.
kubectl=$1 helm=$2 rehook=$3
shift 3
failed=
echo "==> Removing everything from the cluster"
for plugin in $("$kubectl" get plugins.rehook.dev --output 'jsonpath={.items[*].metadata.name}' 2>/dev/null); do
    "$rehook" uninstall "$plugin" --delete-crds --yes || failed=1
done
"$helm" uninstall rehook --namespace rehook-system --ignore-not-found || failed=1
# An install that was cut short leaves these with no Plugin to name them.
"$kubectl" delete clusterroles,clusterrolebindings --selector rehook.dev/installed-for || failed=1
"$kubectl" delete --ignore-not-found --timeout 5m "$@" || failed=1
[ -z "$failed" ]
