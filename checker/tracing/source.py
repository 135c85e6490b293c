"""The user's source text, places in it, and edits of it."""

import ast
import functools
import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..exceptions import Line


class Source:
    """A file, or one cell of a notebook."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, re.sub(r"\r\n?", "\n", text)
        self.lines = self.text.split("\n")
        self.tree = ast.parse(self.text, file)

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """What each piece of the syntax tree stands in."""
        return {part: node for node in ast.walk(self.tree) for part in ast.iter_child_nodes(node)}

    def function_around(self, node: ast.AST) -> ast.AST:
        """The innermost function that holds `node`, or else the whole module."""
        while not isinstance(node, ast.FunctionDef | ast.Module):
            node = self.parents[node]
        return node

    def class_around(self, node: ast.AST) -> str:
        """The name of the innermost class that holds `node`, if any."""
        while not isinstance(node, ast.ClassDef | ast.Module):
            node = self.parents[node]
        return getattr(node, "name", "").lstrip("_")

    def line(self, node: ast.stmt | ast.expr) -> Line:
        """The line on which `node` starts."""
        function = getattr(self.function_around(node), "name", "<module>")
        return Line(self.file, node.lineno, function, self.lines[node.lineno - 1].strip())


read_source = functools.lru_cache(maxsize=64)(Source)


@dataclass(frozen=True, eq=False)
class Site:
    """An expression in the source, and the statement that holds it."""

    source: Source
    statement: ast.stmt
    expression: ast.expr | ast.stmt

    @property
    def function(self) -> Any:
        """The innermost function around it, or else the whole module."""
        return self.source.function_around(self.statement)

    @property
    def line(self) -> Line:
        """The line on which its statement starts."""
        return self.source.line(self.statement)

    @property
    def place(self) -> str:
        """Such as "net.py:18"."""
        return f"{PurePath(self.source.file).name}:{self.expression.lineno}"


@dataclass(frozen=True)
class Edit:
    """Other text for one piece of a source. Every other line keeps its number."""

    source: Source
    node: ast.stmt | ast.expr
    text: str
    dedent: int = 0

    def _lines(self) -> list[str]:
        node, lines = self.node, list(self.source.lines)
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        # Python counts columns in bytes.
        before = lines[first].encode()[self.dedent : node.col_offset].decode()
        after = lines[last].encode()[node.end_col_offset :].decode()
        lines[first : last + 1] = [before + self.text + after] + [""] * (last - first)
        return lines

    @property
    def whole_text(self) -> str:
        """The source with the edit made."""
        return "\n".join(self._lines())

    @property
    def outline(self) -> str:
        """The syntax of the edited top-level statement. The whole file is slow to parse."""
        top: Any = self.node
        while (outer := self.source.parents[top]) is not self.source.tree:
            top = outer
        first = min(node.lineno for node in [top, *getattr(top, "decorator_list", [])])
        return ast.dump(ast.parse("\n".join(self._lines()[first - 1 : top.end_lineno])))

    @property
    def new_line(self) -> str:
        """The edited line."""
        return self._lines()[self.node.lineno - 1].strip()
