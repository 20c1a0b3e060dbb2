#!/bin/sh
# Prints the path of a Python that the project supports, and gets one if it can. Anything else goes to stderr.
# $PYTHON, if it is set, is the only candidate.
set -u

suits() {
    "$1" -c 'import os, sys, ensurepip
assert (3, 10) <= sys.version_info[:2] <= (3, 12)
print(os.path.realpath(sys.executable))' 2>/dev/null
}

first_that_suits() {
    for candidate in .venv/bin/python python3 python3.12 python3.11 python3.10 python; do
        suits "$candidate" && return
    done
    return 1
}

from_uv() {
    uv=$(command -v uv) || {
        uv=build/uv/bin/uv
        [ -x $uv ] || { python3 -m venv build/uv && build/uv/bin/pip install uv; } >/dev/null 2>&1
    } || return
    { $uv python find --system 3.12 || $uv python install 3.12; } >/dev/null 2>&1 && suits "$($uv python find --system 3.12)"
}

if [ -n "${PYTHON:-}" ]; then
    suits "$PYTHON" && exit
    echo "PYTHON=$PYTHON is not Python 3.10 to 3.12 with venv. Name another, or leave PYTHON out." >&2
    exit 1
fi
first_that_suits && exit
# Debian and Ubuntu keep venv in a package of its own.
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && ! python3 -c 'import ensurepip' 2>/dev/null; then
    { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv; } >/dev/null 2>&1
    first_that_suits && exit
fi
from_uv && exit

if python3 -c 'import sys; assert (3, 10) <= sys.version_info[:2] <= (3, 12)' 2>/dev/null; then
    echo "This Python lacks its venv module. Run: sudo apt-get install python3-venv" >&2
else
    found=$(python3 --version 2>/dev/null || echo "no Python")
    echo "pareidolab needs Python 3.10 to 3.12, but found $found and could not fetch another." \
        "Install uv and run 'uv python install 3.12', or give one with: make PYTHON=PATH" >&2
fi
exit 1
