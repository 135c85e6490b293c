"""Packing Python for the browser. This runs inside Pyodide, at the end of the rehearsal.

To compile NumPy and chalkgrad takes a browser many seconds. So each module that the rehearsal has
imported is packed as bytecode. The others stay as source, which is smaller. Each pack is compressed
as a whole, which is smaller again, and the browser has quick code of its own to undo that.
"""

import gzip
import io
import json
import marshal
import re
import sys
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from zipfile import ZipFile

_UNUSED = re.compile(
    r"(^|/)(tests|include|f2py|_examples|__pycache__)/|/RECORD$|\.(pyi|pxd|a|ttf)$|linux-gnu\.so$"
    r"|^encodings/(cp(?!437|1252)|mac_|iso|koi)"
    # These need a terminal or a socket.
    r"|^(pydoc_data|_pyrepl|xmlrpc|wsgiref|(imap|smtp|pop|ftp)lib|mailbox|http/(server|cookie))"
)
# `to_numpy` copies the ops' source, and the checker knows our folders by their __init__.py.
_WITH_SOURCE = re.compile(r"chalkgrad/(autograd/.*|.*/__init__|\w+)\.py")


def pack(packages: Path, vendor: Path, imported: set) -> None:
    """Write the standard library and the packages, as page/worker.js reads them."""
    (library,) = [path for path in sys.path if path.endswith(".zip")]
    with ZipFile(library) as old, ZipFile(buffer := io.BytesIO(), "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        for name, content in _compiled(files, library, imported).items():
            new.writestr(name, content)
    (vendor / "stdlib.bin").write_bytes(gzip.compress(buffer.getvalue()))

    paths = [path for path in packages.rglob("*") if path.is_file()]
    files = {str(path.relative_to(packages)): path.read_bytes() for path in paths}
    files = _compiled(files, str(packages), imported)
    # One line lists the files and their lengths. Their contents follow it.
    listing = json.dumps([(name, len(content)) for name, content in files.items()]).encode()
    whole = b"".join([listing, b"\n", *files.values()])
    (vendor / "packages.bin").write_bytes(gzip.compress(whole))


def _compiled(files: dict[str, bytes], home: str, imported: set) -> dict[str, bytes]:
    """The files to pack. Those of one kind stand together, as they then compress better."""
    packed = {}
    for name, content in files.items():
        path = f"{home}/{name}"
        if _UNUSED.search(name):
            continue
        # NumPy works with all of its docstrings or with none, so all of it is compiled.
        if not (name.endswith(".py") and (path in imported or name.startswith("numpy/"))):
            packed[name] = content
        elif _WITH_SOURCE.fullmatch(name):
            packed |= {name: content, cache_from_source(name): _bytecode(content, path)}
        else:
            packed[f"{name}c"] = _bytecode(content, path)
    return dict(sorted(packed.items(), key=lambda file: (Path(file[0]).suffix, file[0])))


def _bytecode(source: bytes, path: str) -> bytes:
    # PEP 552: the flag 1 tells Python not to compare this with any source.
    header = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
    level = 0 if "/chalkgrad/" in path else 2  # other libraries do without their docstrings
    return header + marshal.dumps(compile(source, path, "exec", dont_inherit=True, optimize=level))
