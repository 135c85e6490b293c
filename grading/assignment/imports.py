"""Keep track of the teacher's own modules, which an assignment imports.

Python imports a module once. But a notebook or a cluster's worker lives on while the teacher mends
such a module, so each run of an assignment imports them afresh.
"""

import contextlib
import importlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

_imported: set[str] = set()  # by earlier runs


def is_library(path: Path) -> bool:
    """Whether a file came with Python or with an installed package."""
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def own_file(module: object) -> Path | None:
    """The .py file of a module that is the user's own, and no library's."""
    file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
    return file if file.suffix == ".py" and file.is_file() and not is_library(file) else None


def forget(names: Iterable[str]) -> None:
    """Make the next import of these modules read their files again."""
    for name in names:
        sys.modules.pop(name, None)


@contextlib.contextmanager
def importing_afresh() -> Iterator[dict[str, Path]]:
    """Yield a dict, which afterwards has the file of each of the teacher's modules imported."""
    forget(_imported)
    _imported.clear()
    importlib.invalidate_caches()
    before, files = set(sys.modules), {}
    # Python would trust its compiled copy of a file that was mended within the same second.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield files
    finally:
        sys.dont_write_bytecode = setting
        new = {name: sys.modules[name] for name in sorted(sys.modules.keys() - before)}
        for name, module in new.items():
            if name.partition(".")[0] != "chalkgrad" and (file := own_file(module)):
                files[name] = file
        # A folder with no __init__.py has no file, but keeps the modules inside it.
        packages = {name.partition(".")[0] for name in files}
        _imported.update(name for name in new if name.partition(".")[0] in packages)
