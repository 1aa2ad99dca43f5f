# Checks out one commit. LOGIN is the folder of the login Secret's keys, and may be absent.
set -eu
private=$(mktemp -d)
trap 'rm -rf "$private"' EXIT

cat > "$private/ask" <<'END'
#!/bin/sh
case "$1" in Username*) key=username ;; *) key=password ;; esac
tr -d '\r' < "$LOGIN/$key"
END
chmod 700 "$private/ask"
(
  umask 077
  for key in "$LOGIN/ssh-privatekey" "$LOGIN/key"; do
    if [ -f "$key" ]; then { tr -d '\r' < "$key"; echo; } > "$private/key"; break; fi
  done
)
{ printf '%s\n' "$KNOWN_HOSTS"; cat "$LOGIN/known_hosts" 2> /dev/null || true; } > "$private/known_hosts"

export GIT_ALLOW_PROTOCOL=https:http:ssh GIT_TERMINAL_PROMPT=0 GIT_ASKPASS="$private/ask"
export SSH_ASKPASS="$private/ask" SSH_ASKPASS_REQUIRE=force
export GIT_SSH_COMMAND="ssh -F none -i $private/key -o IdentitiesOnly=yes -o BatchMode=no \
  -o PreferredAuthentications=publickey -o StrictHostKeyChecking=yes -o UserKnownHostsFile=$private/known_hosts"

git init --quiet "$APP_MOUNT_PATH"
cd "$APP_MOUNT_PATH"
# Not every server hands out a commit by its id.
git fetch --quiet --depth 1 -- "$APP_REPOSITORY_URL" "$APP_REPOSITORY_COMMIT" ||
  git fetch --quiet -- "$APP_REPOSITORY_URL" '+refs/*:refs/fetched/*'
git checkout --quiet "$APP_REPOSITORY_COMMIT"
rm -rf .git
[ -d "./$BASE_DIR" ] || { echo "the commit has no folder $BASE_DIR; correct baseDir" >&2; exit 1; }
