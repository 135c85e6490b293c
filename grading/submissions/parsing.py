"""Parse as much of a cell as is Python, so that a magic or a syntax error costs only itself."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .reading import Cell

MAX_BROKEN = 200  # statements in a cell, after which it is taken not to be Python at all
PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun", "writefile", "file")

_OTHER_LANGUAGE = re.compile(rf"\s*%%(?!(?:{'|'.join(PYTHON_CELL_MAGICS)})\b)\w")
_MAGIC = re.compile(r"([ \t]*+)(?:[%!?]|[\w, ]+= *[%!]|[\w.]+\?\?? *$)(?:\\\n|.)*", re.MULTILINE)
_TOKEN = re.compile(
    r"""\#.* | \\[\s\S] | [][(){}\n]
    | \"\"\"(?:\\[\s\S]|[^\\])*?\"\"\" | '''(?:\\[\s\S]|[^\\])*?'''
    | "(?:\\[\s\S]|[^"\\\n])*"? | '(?:\\[\s\S]|[^'\\\n])*'?""",
    re.VERBOSE,
)
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#]")
# These never stand inside brackets, so they end a statement whose bracket was left open.
_STARTS_AFRESH = re.compile(r"(?:def|class|import|from) |@\w|\w+ = ")


class Unparsed(NamedTuple):
    """A piece of a cell that is not Python."""

    cell: Cell
    line: int
    reason: str
    defines: str | None = None  # the function or class that it was meant to be


def parse_cell(cell: Cell) -> tuple[list[ast.stmt], list[Unparsed]]:
    """Return the top-level statements that parse, and what had to be left out."""
    whole = _parse(cell.text)
    if not isinstance(whole, SyntaxError):
        return whole, []
    if magic := _OTHER_LANGUAGE.match(cell.text):
        return [], [Unparsed(cell, magic[0].count("\n") + 1, "a notebook magic")]

    statements: list[ast.stmt] = []
    text, starts, magic_lines = _scan(cell.text)
    unparsed = [Unparsed(cell, line, "a notebook magic") for line in magic_lines]
    lines = text.split("\n")
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        piece = "\n".join(lines[start:end])
        parsed = _parse(piece)
        if isinstance(parsed, SyntaxError):
            name = re.search(r"^(?:def|class) +(\w+)", piece, re.MULTILINE)
            line = min(start + (parsed.lineno or 1), end)
            # Python's message may count lines from the start of the piece.
            message = re.sub(r" on line \d+| \(detected at line \d+\)", "", parsed.msg)
            reason = f"{type(parsed).__name__}: {message}"
            unparsed.append(Unparsed(cell, line, reason, name[1] if name else None))
            if len(unparsed) - len(magic_lines) > MAX_BROKEN:
                unparsed.append(Unparsed(cell, end, "too many errors: the rest was not read"))
                break
        else:
            kept = (node for node in parsed if not isinstance(node, ast.Pass))
            statements += [ast.increment_lineno(node, start) for node in kept]
    return statements, unparsed


def without_magics(cell: Cell) -> str:
    """The cell as plain Python, line for line. A cell in another language is empty."""
    if not isinstance(_parse(cell.text), SyntaxError):
        return cell.text
    return "" if _OTHER_LANGUAGE.match(cell.text) else _scan(cell.text)[0]


def _with_exported_cells(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Jupyter's export to .py turns a `%%time` cell into a call, with the code in a string."""
    for node in nodes:
        match node:
            case ast.Expr(
                ast.Call(
                    ast.Attribute(attr="run_cell_magic"),
                    [ast.Constant(magic), _, ast.Constant(str(text))],
                )
            ) if magic in PYTHON_CELL_MAGICS and isinstance(inside := _parse(text), list):
                for each in (each for statement in inside for each in ast.walk(statement)):
                    ast.copy_location(each, node)
                yield from inside
            case _:
                yield node


def _parse(text: str) -> list[ast.stmt] | SyntaxError:
    try:
        return [*_with_exported_cells(ast.parse(text).body)]
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError):
        return SyntaxError("too deeply nested")
    except ValueError:
        return SyntaxError("a character that cannot stand in source code")


def _scan(text: str) -> tuple[str, list[int], list[int]]:
    """Replace the magics. Return the text, where its statements start, and the lost lines."""
    pieces, starts, magic_lines = [], [0], []
    line, after_decorator = 0, False
    for piece in _logical_lines(text):
        if _STARTS_STATEMENT.match(piece):
            if line and not (after_decorator and piece.startswith(("@", "def", "class", "async"))):
                starts.append(line)
            after_decorator = piece.startswith("@")
        breaks = piece.count("\n")
        if magic := _MAGIC.match(piece):
            python = _as_python(magic[0].strip())
            if not python:
                magic_lines.append(line + 1)
            piece = magic[1] + (python or "pass") + "\n" * breaks
        pieces.append(piece)
        line += breaks
    return "".join(pieces), starts, magic_lines


def _as_python(magic: str) -> str | None:
    """What a line magic amounts to, for the few that define names."""
    python = None
    if timed := re.fullmatch(r"%time +(.+)", magic):
        python = timed[1]
    elif script := re.fullmatch(r"%run +(?:-i +)?[\"']?(?:.*/)?([\w.]+)[\"']?", magic):
        python = f"from {script[1].removesuffix('.py').replace('.', '_')} import *"
    elif magic.startswith("%pylab"):
        python = "import numpy, numpy as np; from numpy import *"
    return python if python and isinstance(_parse(python), list) else None


def _logical_lines(text: str) -> Iterator[str]:
    """Split at the line ends outside strings and brackets. `tokenize` stops at the first error."""
    start = 0
    while start < len(text):
        end, depth = len(text), 0
        if magic := _MAGIC.match(text, start):
            end = magic.end() + 1
        else:
            for token in _TOKEN.finditer(text, start):
                depth += (token[0] in "([{") - (token[0] in ")]}")
                if token[0] == "\n" and (depth <= 0 or _STARTS_AFRESH.match(text, token.end())):
                    end = token.end()
                    break
        yield text[start:end]
        start = end
