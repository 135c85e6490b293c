"""An exception in the student's code, told by the student's own line."""

import linecache
import sys
import traceback
from pathlib import PurePath
from typing import NamedTuple

from ..reaching import is_library
from .subject import ConventionError


class Line(NamedTuple):
    """A line of someone's code."""

    file: str
    number: int
    function: str
    text: str  # empty if the source cannot be read


def failing_line(error: BaseException, file: str | None = None) -> Line | None:
    """The last line that `error` passed through in `file`, or else in any code but a library's."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
        is_users = not is_library(package) and package not in sys.stdlib_module_names
        if code.co_filename == file if file else is_users:
            text = linecache.getline(code.co_filename, number, frame.f_globals).strip()
            return Line(code.co_filename, number, code.co_name, text)
    return None


def describe_exception(error: BaseException) -> str:
    """Say what was raised, and at which line of code that is not a library's."""
    if isinstance(error, ConventionError):
        return str(error)
    what = f"{type(error).__name__}: {error}".rstrip(": ")
    line = failing_line(error)
    if line is None:
        return what
    place = f"{PurePath(line.file).name}, line {line.number}"
    source = f"    {line.text}\n" if line.text else ""
    return f"{line.function} raised an exception at {place}:\n{source}{what}"
