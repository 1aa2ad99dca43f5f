#!/bin/sh
# Lints or tests all Go code of the repository. Go fetches the libraries that each go.sum pins.
set -eu
cd "$(dirname "$0")/../../.."
root=$PWD
modules="plugins/postgres plugins/sdk/go plugins/sdk/go/tests plugins/sdk/helm plugins/templates/go tests/bench/guest tests/conformance/go tests/kit/go-sample tests/kit/go-workload"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The template looks for the SDK where `rehook new` puts it.
cp plugins/templates/go/go.mod plugins/templates/go/go.sum "$scratch"
go mod edit -replace "rehook.dev/sdk=$root/plugins/sdk/go" "$scratch/go.mod"

go_in() {
    module=$1 command=$2
    shift 2
    [ "$module" != plugins/templates/go ] || set -- -modfile "$scratch/go.mod" "$@"
    go -C "$module" "$command" "$@" ./...
}

case ${1:-} in
lint)
    # shellcheck disable=SC2086
    unformatted=$(gofmt -l $modules plugins/templates/helm tests/bench/operator)
    [ -z "$unformatted" ] || { printf 'Run gofmt -w on:\n%s\n' "$unformatted" >&2; exit 1; }
    for each in $modules; do
        go_in "$each" vet
        # With -trimpath, it shares compiled libraries with `rehook build`.
        (export GOOS=wasip1 GOARCH=wasm && go_in "$each" vet -trimpath)
    done
    go_in tests/bench/operator vet -trimpath
    ;;
test)
    go_in plugins/sdk/go/tests test
    go_in plugins/templates/go test
    go_in plugins/sdk/helm test
    go_in plugins/postgres test
    ;;
*)
    echo "usage: $0 lint|test" >&2
    exit 2
    ;;
esac
