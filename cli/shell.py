"""Writing a path into a command that we suggest."""

import os
import shlex
import subprocess
from pathlib import Path


def quoted(path: Path) -> str:
    """The path as one word of this system's shell."""
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
