#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder's image.
set -euo pipefail
source="$(cd "$(dirname "$0")" && pwd)"
prefix="$(dirname "$source")/python"
export PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore

# Ubuntu 22.04 has Python 3.10, and its python3.11 package is only a release candidate. So Python
# comes from conda-forge, through an installer that the image's own pip can fetch.
if ! python3 -m pip --version > /dev/null 2>&1; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip
fi
tools="$(mktemp -d)"
trap 'rm -rf "$tools"' EXIT
python3 -m pip install --target "$tools" "py-rattler==0.30.*"
PYTHONPATH="$tools" python3 - "$prefix" "$tools/cache" << 'PYTHON'
import asyncio
import sys

import rattler


async def main(prefix, cache):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["python 3.11.*", "pip"], virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
PYTHON
python="$prefix/bin/python"

# There is no GPU here, and PyTorch's default build is several GB larger than its CPU build.
"$python" -m pip install --no-deps --retries 1 torch \
    --index-url "${PYTORCH_INDEX:-https://download.pytorch.org/whl/cpu}" ||
    echo "PyTorch's CPU build is not available, so the default build is installed."
cd "$source"
"$python" -m pip install -r requirements.txt

# Fail the build, and not the first submission, if something does not load.
"$python" -I -c "import grader.classroom.export.autograder, grader.cli.main, torch"
