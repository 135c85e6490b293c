"""The first cell of each notebook that we write: it installs chalkgrad on Colab and the like."""

import re

from .autograd import InputError

SOURCE_HELP = (
    "where a hosted notebook, such as Colab, installs chalkgrad from: the URL of a wheel, "
    "git+URL, or a path"
)

# NumPy is held at the host's version, since the kernel has loaded it already. No extra is asked
# for, since `course` would replace the host's own Jupyter.
_CELL = """\
# Run this first. It installs chalkgrad if it is missing, as on Colab.
import importlib.metadata, importlib.util, subprocess, sys

CHALKGRAD_SOURCE = {source!r}
if "ipykernel" in sys.modules and not importlib.util.find_spec("chalkgrad"):
    if not CHALKGRAD_SOURCE:
        raise SystemExit("chalkgrad is not installed. Ask your teacher for CHALKGRAD_SOURCE.")
    wanted = [CHALKGRAD_SOURCE, "matplotlib"]
    if importlib.util.find_spec("numpy"):
        wanted.append("numpy==" + importlib.metadata.version("numpy"))
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", *wanted], capture_output=True, text=True
    )
    if pip.returncode:
        raise SystemExit("chalkgrad could not be installed:\\n" + pip.stderr)
    importlib.invalidate_caches()"""


def install_cell(source: str | None) -> str:
    """The cell's code. Without a source, it only says what is missing."""
    is_place = re.match(r"[\w+.]+://|[./~]|[A-Za-z]:[\\/]|[^-].*\.(whl|zip|tar\.gz)$", source or "")
    if source and not is_place:
        raise InputError(
            f"pip would look {source!r} up by name, and chalkgrad is not on PyPI: it could find a "
            "stranger's package. Give the URL of a wheel, git+URL, or a path that starts with ./"
        )
    return _CELL.format(source=source or "")
