"""An exception in the student's code, told by the student's own line."""

import linecache
import sys
import traceback
from pathlib import PurePath

from .subject import ConventionError

LIBRARIES = {"chalkgrad", "numpy", "scipy", *sys.stdlib_module_names}


def describe_exception(error: BaseException) -> str:
    """Say what was raised, and at which line of code that is not a library's."""
    if isinstance(error, ConventionError):
        return str(error)
    what = f"{type(error).__name__}: {error}".rstrip(": ")
    own = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in LIBRARIES
    ]
    if not own:
        return what
    frame, line = own[-1]
    code = frame.f_code
    source = linecache.getline(code.co_filename, line, frame.f_globals).strip()
    place = f"{code.co_name} raised an exception at {PurePath(code.co_filename).name}, line {line}:"
    return "\n".join([place, *([f"    {source}"] if source else []), what])
