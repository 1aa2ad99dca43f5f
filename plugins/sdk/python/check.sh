#!/bin/sh
# Usage: check.sh lint|test
set -eu
cd "$(dirname "$0")/../../.."
sdk=plugins/sdk/python
projects="plugins/templates/python plugins/webapp-python tests/conformance/python"
# Its libraries are not installed here, so it is only linted.
untyped=tests/kit/python-libraries
work=${CARGO_TARGET_DIR:-$PWD/target}/python-checks
bin=$work/venv/bin
# The binary carries the SDK's folder, and would be built again for anything left in it.
export PYTHONDONTWRITEBYTECODE=1

install() {
    tools="$(cat $sdk/requirements.txt) mypy==2.5.0 pytest==9.2.0 ruff==0.17.8 types-pyyaml==6.0.12.20261223"
    [ "$(cat "$work/installed" 2>/dev/null)" = "$work $tools" ] && [ -x "$bin/python" ] && return
    python3 -m venv --clear "$work/venv"
    # shellcheck disable=SC2086
    "$bin/pip" install --quiet --disable-pip-version-check $tools
    echo "$work $tools" >"$work/installed"
}

# shellcheck disable=SC2086
case "${1:-}" in
lint)
    install
    "$bin/ruff" format --no-cache --config $sdk/ruff.toml --check $sdk $projects $untyped
    "$bin/ruff" check --no-cache --config $sdk/ruff.toml $sdk $projects $untyped
    rm -rf "$work/bindings"
    "$bin/componentize-py" --quiet --wit-path wit --world plugin bindings "$work/bindings"
    export MYPYPATH="$sdk:$work/bindings"
    mypy() { "$bin/mypy" --strict --python-version 3.11 --follow-imports silent --cache-dir "$work/mypy" "$@"; }
    mypy $sdk/rehook_build.py $sdk/rehook $sdk/rehook_guest
    for project in $projects; do
        mypy --exclude '/test_' "$project"
    done
    ;;
test)
    install
    PYTHONPATH=$sdk "$bin/pytest" --quiet -p no:cacheprovider $sdk/tests plugins/templates/python
    ;;
*)
    echo "usage: $0 lint|test" >&2
    exit 2
    ;;
esac
