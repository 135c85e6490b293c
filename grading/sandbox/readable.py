"""Which files a student's code may read: Python and its libraries, less the autograd ones."""

import functools
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

AUTOGRAD_LIBRARIES = frozenset(
    {"chalkgrad", "torch", "functorch", "jax", "jaxlib", "tensorflow", "keras", "autograd"}
    | {"micrograd", "tinygrad", "mygrad", "minitorch", "needle", "dezero", "chainer", "mxnet"}
    | {"paddle", "mindspore", "mlx", "theano", "aesara", "pytensor", "casadi", "algopy", "tangent"}
)
SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/dev/urandom", "/dev/zero", "/proc/cpuinfo", "/sys/devices/system/cpu"),
    *("/System/Library", "/opt/homebrew/Cellar", "/usr/local/Cellar"),
)
PACKAGE_FOLDER = Path(__file__).resolve().parents[2]


def package_folders() -> list[str]:
    """Where pip has put packages. The rest of `sys.path` may hold the teacher's own work."""
    folders = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return list(dict.fromkeys([*folders, str(Path(np.__file__).parents[1])]))


def whole_import(file: str) -> Path:
    """All that belongs to an import: its file, or the folder of its package."""
    return Path(file).parent if Path(file).name == "__init__.py" else Path(file)


class Reach(NamedTuple):
    """What confined code may read, said in the two ways that sandboxes take it."""

    roots: list[str]
    hidden: list[str]  # the parts of `roots` that are left out
    readable: list[str]  # what remains of them, piece by piece


@functools.lru_cache(maxsize=16)
def readable_paths(private: tuple[str, ...], allowed: tuple[tuple[str, str], ...]) -> Reach:
    """Find what may be read.

    `private` paths are left out even where they lie among the libraries. `allowed` pairs the name
    of each import that the assignment allows with its file.
    """
    standard = Path(sysconfig.get_path("stdlib"))
    roots = [*SYSTEM_FILES, standard, Path(sys.base_prefix, "lib"), *package_folders()]
    roots += [whole_import(file) for _, file in allowed]
    roots = sorted({Path(root).resolve() for root in roots if os.path.exists(root)})

    forbidden = AUTOGRAD_LIBRARIES - dict(allowed).keys()
    homes = [*map(Path, package_folders()), standard / "site-packages"]
    libraries = [home / name for home in homes for name in forbidden]
    if "chalkgrad" in forbidden:
        libraries.append(PACKAGE_FOLDER)
    hidden = {*map(Path, private), *(path.resolve() for path in libraries if path.exists())}

    readable = {str(path) for root in roots for path in _without(root, hidden)}
    inside = {str(path) for path in hidden if any(map(path.is_relative_to, roots))}
    return Reach(list(map(str, roots)), sorted(inside), sorted(readable))


def _without(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """Landlock grants whole folders, so one with a hidden part is granted piece by piece."""
    if path in hidden or path.is_symlink():
        return
    if any(secret.is_relative_to(path) for secret in hidden):
        for part in path.iterdir():
            yield from _without(part, hidden)
    else:
        yield path
