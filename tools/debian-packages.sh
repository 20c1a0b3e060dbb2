#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing or, for anyone but root, says how.
set -eu
command -v apt-get >/dev/null || exit 0

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' | grep ^installed | tr , ' ')
missing=
for name in "$@"; do
    echo "$installed" | grep -qF " $name " || missing="$missing $name"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" != 0 ] || apt-get update -qq
# Debian 13 and Ubuntu 24.04 renamed some libraries, such as libasound2 to libasound2t64.
names=
for name in $missing; do
    if apt-cache pkgnames "${name}t64" | grep -qxF "${name}t64"; then names="$names ${name}t64"; else names="$names $name"; fi
done
if [ "$(id -u)" = 0 ]; then
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $names
else
    echo "Windows on screen, the detectors and their tests need: sudo apt-get install$names"
fi
