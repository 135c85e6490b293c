"""The line of the user's program that made a node."""

import linecache
from typing import NamedTuple

from ..autograd import Node


class SourceLine(NamedTuple):
    """A place in a program. It prints as in a traceback."""

    file: str
    number: int
    function: str
    text: str  # empty if the file cannot be read, as for code typed at a prompt

    def __str__(self) -> str:
        place = f'  File "{self.file}", line {self.number}, in {self.function}'
        return f"{place}\n    {self.text}" if self.text else place


def source_line(node: Node) -> SourceLine | None:
    """Where the user's code was when it made `node`, if that is known."""
    code = node.code
    if code is None:
        return None
    lines = (line for start, end, line in code.co_lines() if start <= node.offset < end)
    number = next(lines, None) or code.co_firstlineno
    text = linecache.getline(code.co_filename, number).strip()
    return SourceLine(code.co_filename, number, code.co_name, text)


def forget_lines(nodes: list[Node]) -> None:
    """For a graph that no program of the user's made, such as that of a typed expression.

    Its nodes then take no name from the caller's variables, and do not pass for a loop's.
    """
    for place, node in enumerate(nodes):
        node.code, node.offset = None, place
