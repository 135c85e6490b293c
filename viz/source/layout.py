"""Decide which values get a line and a variable, and which are written where they are used."""

import ast
from collections import Counter

from ...autograd import indexing
from ...autograd.ops import arithmetic, shapes
from .copying import Library
from .identifiers import Identifiers
from .program import Program, Share, Value
from .spelling import spell

WIDEST = 64  # characters in an expression, before a part of it moves to a line of its own
_SEVERAL_LINES = (indexing.put, indexing.scatter)


class Layout:
    """`inlined` holds the values that have no variable."""

    def __init__(self, program: Program) -> None:
        self.inlined: set[Value] = set()
        self._host: dict[Value, Value] = {}  # the first step that uses each forward value
        self._widths: dict[Value, int] = {}
        self._kinds: dict[object, int] = {}  # a loop has many steps of the same width
        self._scratch = Library(Identifiers())
        self._uses: Counter[Value] = Counter(program.results.values())
        steps: list[Value | Share] = [*program.forward, *program.backward]
        for step in reversed(steps):
            repeats = self._uses[step] if isinstance(step, Value) and _is_free(step) else 1
            for value in step.reads:
                self._uses[value] += repeats
        for step in reversed(program.forward):
            self._host.update(dict.fromkeys(step.reads, step))

        self._forward = set(program.forward)
        for step in program.forward:
            self._absorb(step, [x for x in step.reads if self._is_passing(x)])
        for step in program.backward:
            self._absorb(step, [x for x in step.reads if self._fits_backward(x, step)])

    def line_of(self, value: Value | None) -> Value | None:
        """The forward value on whose line this one is written."""
        while value in self.inlined:
            value = self._host.get(value)
        return value

    def _is_passing(self, value: Value) -> bool:
        """Whether a value has no name, and is used once or costs nothing."""
        if value.role not in ("step", "constant") or value.name or value.op in _SEVERAL_LINES:
            return False
        return self._uses[value] == 1 or _is_free(value)

    def _fits_backward(self, value: Value, user: Value | Share) -> bool:
        if value in self._forward or not self._is_passing(value):
            return self._is_passing(value) and value not in self._host
        # Each line goes back through one line of the forward pass.
        same_line = self.line_of(value.cause) is self.line_of(user.cause)
        return same_line or value.role == "constant" or _is_free(value)

    def _absorb(self, step: Value | Share, parts: list[Value]) -> None:
        """Write as many of `parts` inside `step` as fit, the shortest first."""
        width = self._own_width(step) if isinstance(step, Value) else 0
        for part in sorted(parts, key=self._widths.__getitem__):
            if isinstance(step, Share) or width + self._widths[part] <= WIDEST:
                width += self._widths[part]
                self.inlined.add(part)
        if isinstance(step, Value):
            self._widths[step] = width

    def _own_width(self, step: Value) -> int:
        """The length of the step's expression, if each of its operands is a variable."""
        names = [getattr(x, "name", None) or "v1" for x in step.operands]
        kind = (step.op or step, repr(step.options), *map(len, names))
        if kind not in self._kinds:
            blanks: list[ast.expr] = [ast.Name(name) for name in names]
            self._kinds[kind] = len(ast.unparse(spell(step, blanks, self._scratch)))
        return self._kinds[kind]


def _is_free(value: Value) -> bool:
    """What a person writes again at each use: `W.T`, `x[0]`, `h ** 2`, `a - 1`, or one number."""
    if value.name:
        return False
    if value.op in (arithmetic.add, arithmetic.sub, arithmetic.pow_):
        return len(value.reads) == 1 and bool(value.reads[0].name)
    is_number = value.role == "constant" and not value.shape
    return is_number or value.op in (shapes.transpose, indexing.slice_)
