#!/usr/bin/env bash
# Gradescope runs this once, to build the image. chalkgrad needs Python 3.11 or later.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

apt-get update
apt-get install -y python3 python3-venv libseccomp2
python=python3
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    apt-get install -y python3.11 python3.11-venv
    python=python3.11
fi
"$python" -m venv /opt/chalkgrad
/opt/chalkgrad/bin/pip install -r /autograder/source/requirements.txt
