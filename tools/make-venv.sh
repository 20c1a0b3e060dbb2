#!/bin/sh
# Fills .venv with the pinned packages, for the Python given as the argument.
set -eu

version() { "$1" -c 'import sys; print(sys.version_info[:2])' 2>/dev/null; }

[ -x .venv/bin/pip ] && [ "$(version .venv/bin/python)" = "$(version "$1")" ] || "$1" -m venv --clear .venv

# On Linux the usual torch brings 2 GB of CUDA. uv knows where the build without it is.
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 && ! .venv/bin/pip show --quiet torch 2>/dev/null; then
    .venv/bin/pip install --quiet -c constraints.txt uv
    UV_HTTP_RETRIES=0 .venv/bin/uv pip install --quiet --python .venv --torch-backend cpu -c constraints.txt torch 2>/dev/null ||
        echo "The CPU build of torch could not be fetched, so pip chooses one."
fi
.venv/bin/pip install --quiet -c constraints.txt -e '.[dev]'
