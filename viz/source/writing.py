"""Write a program down as a module."""

import ast
import textwrap
from typing import Any

import numpy as np

from ...autograd import indexing
from .copying import Library, parse
from .identifiers import Identifiers
from .layout import Layout
from .literals import literal
from .program import Program, Share, Value
from .spelling import spell, subscript

PAGE = 96  # columns, inside the function's indent


def write(program: Program) -> tuple[str, dict[str, np.ndarray]]:
    """The module's text, and the arguments at which it was recorded."""
    writer = _Writer(program)
    arguments = {writer.variables[value]: value.example for value in writer.arguments}
    body = [
        *_docstring(arguments),
        *_scalars_as_arrays([name for name, x in arguments.items() if not x.ndim]),
        *writer.forward(),
        *writer.backward(),
        "",
        *_listing("return {", writer.results(), "}"),
    ]
    function = [*_listing("def gradients(", list(arguments), "):"), *_indented(body)]
    library = writer.library
    settings = [f"{name} = {text}" for text, name in library.settings.items()]
    top = [sorted(library.imports), ["import numpy as np"], settings]
    head = "\n\n".join("\n".join(lines) for lines in top if lines)
    return "\n\n\n".join([head, *library.functions, "\n".join(function)]) + "\n", arguments


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program, self.layout, self.identifiers = program, Layout(program), Identifiers()
        self.library = Library(self.identifiers)
        self.arguments = [*program.inputs.values(), *program.further]
        self.arguments += [program.dout] if program.dout else []
        # The user's names are claimed first, so that it is ours that give way.
        named = [*self.arguments, *[value for value in program.forward if value.name]]
        self.variables = {value: self.identifiers.claim(value.name or "") for value in named}
        self.labels: dict[Value | None, str] = {}  # each line of the forward pass

    def forward(self) -> list[str]:
        lines = ["", "# Forward pass"]
        for value in self.program.forward:
            if value not in self.layout.inlined:
                lines += self._assignment(value, "v")
                self.labels[value] = lines[-1]
        return lines

    def backward(self) -> list[str]:
        lines, label = ["", "# Backward pass"], None
        if self.program.dout:
            dout, out = self.variables[self.program.dout], self.variables[self.program.out]
            lines.append(f"assert {dout}.shape == {out}.shape")
        for step in self.program.backward:
            if step in self.layout.inlined:
                continue
            cause = self.labels.get(self.layout.line_of(step.cause), label)
            if cause != label:
                label = cause
                lines += ["", f"# {label}"]
            lines += self._share(step) if isinstance(step, Share) else self._assignment(step, "t")
        return lines

    def results(self) -> list[str]:
        keys = self.variables | {value: name for name, value in self.program.inputs.items()}
        borrowed = self.program.borrowed()
        return [
            f"{keys[argument]!r}: {self._text(gradient)}{'.copy()' * (gradient in borrowed)}"
            for argument, gradient in self.program.results.items()
        ]

    def _assignment(self, value: Value, stem: str) -> list[str]:
        right = ast.unparse(self._spelled(value))
        name = self._variable(value, stem)
        lines = [f"{name} = {right}"]
        if value.op is indexing.put:
            place = self._place(name, value.options["index"], value.operands[2:])
            lines.append(f"{place} = {self._text(value.operands[1])}")
        if value.op is indexing.scatter:
            for index, part in zip(value.options["indices"], value.operands):
                lines.append(f"{self._place(name, index, ())} += {self._text(part)}")
        return lines

    def _share(self, share: Share) -> list[str]:
        assert share.total
        is_first = share.total not in self.variables
        name, part = self._variable(share.total, "t"), self._text(share.part)
        if not share.shaped_like:  # += would write an array that another gradient may share
            total = ast.BinOp(ast.Name(name), ast.Add(), self._expression(share.part))
            return [f"{name} = {part if is_first else ast.unparse(total)}"]
        lines = [f"{name} = np.zeros_like({self._text(share.shaped_like)})"] if is_first else []
        if any(x.example.dtype != bool for x in share.arrays):  # a position may be named twice
            assert share.index
            key = self._place("np.s_", share.index, share.arrays)
            if not any(isinstance(entry, slice) for entry in share.index):
                key = key.removeprefix("np.s_[").removesuffix("]")
                key = f"({key})" if len(share.index) > 1 else key
            return [*lines, f"np.add.at({name}, {key}, {part})"]
        place = name if share.index is None else self._place(name, share.index, share.arrays)
        return [*lines, f"{place} += {part}"]

    def _variable(self, value: Value, stem: str) -> str:
        if value not in self.variables:
            if value.gradient_of in self.variables:
                name = self.identifiers.claim(f"d{self.variables[value.gradient_of]}")
            else:
                stems = {"b": "mask", "i": "index"}
                name = self.identifiers.numbered(stems.get(value.example.dtype.kind, stem))
            self.variables[value] = name
        return self.variables[value]

    def _place(self, name: str, index: Any, arrays: Any) -> str:
        return ast.unparse(subscript(parse(name), index, list(map(self._expression, arrays))))

    def _spelled(self, value: Value) -> ast.expr:
        return spell(value, list(map(self._expression, value.operands)), self.library)

    def _expression(self, operand: Any) -> ast.expr:
        if not isinstance(operand, Value):
            return parse(literal(operand))
        if operand in self.layout.inlined:
            return self._spelled(operand)
        return ast.Name(self.variables[operand])

    def _text(self, operand: Any) -> str:
        return ast.unparse(self._expression(operand))


def _docstring(arguments: dict[str, np.ndarray]) -> list[str]:
    # The shapes are joined by no-break spaces while the text is wrapped.
    shapes = ", ".join(f"{name} {x.shape}".replace(" ", "\xa0") for name, x in arguments.items())
    lines = [line.replace("\xa0", " ") for line in textwrap.wrap(f"Shapes: {shapes}.", PAGE)]
    if not any(x.ndim for x in arguments.values()):
        return ['"""The gradients, for any numbers."""']
    return ['"""The gradients, for any arrays of these shapes.', "", *lines, '"""']


def _scalars_as_arrays(names: list[str]) -> list[str]:
    """Python's own numbers lack NumPy's methods, and `~True` is -2."""
    lines = []
    for start in range(0, len(names), 6):
        group = ", ".join(names[start : start + 6])
        several = "," in group
        lines.append(
            f"{group} = " + (f"map(np.asarray, ({group}))" if several else f"np.asarray({group})")
        )
    return lines


def _listing(opening: str, items: list[str], closing: str) -> list[str]:
    line = opening + ", ".join(items) + closing
    return [line] if len(line) <= PAGE else [opening, *[f"    {x}," for x in items], closing]


def _indented(lines: list[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]
