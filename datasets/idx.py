"""The IDX format, in which MNIST and its relatives are published.

A file has two zero bytes, a byte for the type of its entries (8: unsigned bytes), a byte for the
number of dimensions, each size as a big-endian 32-bit integer, and then the entries in C order.
"""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from ..autograd import InputError

MOST_ENTRIES = 2**31  # 45 times MNIST's training images
_MEND = "Delete it, and fetch it again."


def find(folder: Path, name: str) -> Path | None:
    """The file `name` in a folder, gzipped or not, however its copy spells the name.

    Some programs unpack each file into a folder of the same name, so such a folder is searched too.
    """
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        spelling = path.name.lower().removesuffix(".gz").replace(".", "-").replace("_", "-")
        if spelling == name and (found := path if path.is_file() else find(path, name)):
            return found
    return None


def read(path: Path, ndim: int) -> np.ndarray:
    """The array of bytes in an IDX file, which must have `ndim` dimensions."""
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"  # browsers unzip a download and keep its name
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            if file.read(4) != bytes([0, 0, 8, ndim]):
                kind = "labels" if ndim == 1 else "images"
                raise InputError(f"{path} is not an IDX file of {kind}. {_MEND}")
            shape = struct.unpack(f">{ndim}I", file.read(4 * ndim))
            size = math.prod(shape)
            if size > MOST_ENTRIES:
                raise InputError(f"{path} claims the shape {shape}, which is over the 2 GiB limit.")
            entries = file.read(size + 1)  # one more, to reach the end and gzip's checksum
    except (EOFError, gzip.BadGzipFile, zlib.error, struct.error) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). {_MEND}") from None
    if len(entries) != size:
        amount = "fewer" if len(entries) < size else "more"
        raise InputError(f"{path} has {amount} entries than its shape {shape}. {_MEND}")
    return np.frombuffer(entries, np.uint8).reshape(shape)
