"""From what a rule computed to what a textbook would print: `2 * x**1` becomes 2x.

Every rewrite keeps the formula's value, up to broadcasting.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from .expressions import (
    COMPARISONS,
    LOGIC,
    ONE,
    ZERO,
    Call,
    Expression,
    Number,
    Symbol,
    Word,
    call,
    has_head,
    is_mask,
    parts,
    rewrite,
)
from .vectors import lined_up_as

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_PI = Symbol("π", shape=(), value=math.pi)
_CONSTANTS = {  # numbers that a rule works out in Python, and how they are written
    2 / math.sqrt(math.pi): call("/", Number(2), call("sqrt", _PI)),
    math.sqrt(2 / math.pi): call("sqrt", call("/", Number(2), _PI)),
    math.sqrt(2 * math.pi): call("sqrt", call("*", Number(2), _PI)),
    1 / math.sqrt(2 * math.pi): call("/", ONE, call("sqrt", call("*", Number(2), _PI))),
    math.sqrt(2): call("sqrt", Number(2)),
    math.sqrt(0.5): call("/", ONE, call("sqrt", Number(2))),
    **{math.log(n): call("log", Number(n)) for n in range(2, 11)},
}


@dataclass
class Product:
    """A product taken apart: `times / over`, the factors above the line and those below."""

    times: float = 1
    over: float = 1
    above: list[Expression] = field(default_factory=list)
    below: list[Expression] = field(default_factory=list)

    @classmethod
    def of(cls, expression: Expression) -> Product:
        """The factors of any expression."""
        match expression:
            case Number(number):
                return cls(times=number)
            case Call("neg", (a,)):
                return cls.of(a) * cls(times=-1)
            case Call("*", (a, b)):
                return cls.of(a) * cls.of(b)
            case Call("/", (a, b)):
                divisor = cls.of(b)
                return cls.of(a) * cls(divisor.over, divisor.times, divisor.below, divisor.above)
        return cls(above=[expression])

    def __mul__(self, other: Product) -> Product:
        above, below = self.above + other.above, self.below + other.below
        return Product(self.times * other.times, self.over * other.over, above, below)

    def written(self) -> Expression:
        """One sign, then one fraction, with the numbers in front."""
        times, over = abs(self.times), abs(self.over)
        if times == 0 and over:
            return ZERO
        if times == over != 0:  # no other fraction is reduced: 2(y − t)/6 shows where it came from
            times = over = 1
        # Ones are there only to give the product its shape, which another factor may do.
        shapes = [factor.shape for factor in self.above if not has_head(factor, "ones")]
        above = [x for x in self.above if not (has_head(x, "ones") and x.shape in shapes)]
        apart = [x for x in above if has_head(x, "ones") or is_mask(x)]  # not put over the line
        result = _multiplied(times, [x for x in above if x not in apart])
        if self.below or over != 1:
            result = call("/", result, _multiplied(over, self.below))
        result = _multiplied(1, apart if result == ONE else [result, *apart])
        if (self.times < 0) == (self.over < 0):
            return result
        return Number(-result.number) if isinstance(result, Number) else call("neg", result)


def simplify(expression: Expression) -> Expression:
    """A backward formula, as short as it gets."""
    return rewrite(expression, _simplified)


def tidy(expression: Expression) -> Expression:
    """A forward formula as the user wrote it, but for its signs and the place of a coefficient."""

    def tidied(part: Expression) -> Expression:
        match part:
            case Call("+" | "-" as sign, (a, Number(number))) if number < 0:
                return call("-" if sign == "+" else "+", a, Number(-number), like=part)
            case Call("*", (a, Number() as coefficient)):
                return call("*", coefficient, a, like=part)
            case Call("clamp", (a, Word(), high)):  # a bound of None
                return call("clamp", a, Number(-math.inf), high, like=part)
            case Call("clamp", (a, low)):
                return call("clamp", a, low, Number(math.inf), like=part)
        return part

    return rewrite(expression, tidied)


def factor_out(expression: Expression, factor: Expression) -> Expression | None:
    """What `factor` is multiplied by, entry by entry, to give the expression; None if nothing."""
    if isinstance(expression, Call) and expression.head in ("+", "-"):
        first, second = (factor_out(term, factor) for term in expression.arguments)
        return first and second and _simplified(call(expression.head, first, second))
    product = Product.of(expression)
    holders = [x for x in product.above + product.below if factor in parts(x)]
    if len(holders) != 1 or holders[0] not in product.above:
        return None
    product.above.remove(holders[0])
    if holders[0] == factor:
        return product.written()
    rest = factor_out(holders[0], factor) if has_head(holders[0], "+", "-") else None
    return rest and (product * Product.of(rest)).written()


def spread_evenly(rule: Expression) -> Expression | None:
    """If a rule is `g · ones`, as that of a sum or a mean is, the g that each entry gets."""
    match rule:
        case Call("*", (each, Call("ones"))):
            return each
    return None


def _simplified(part: Expression) -> Expression:
    """One part, whose arguments are simple already. It keeps what is known of its value."""
    result = _rewritten(part)
    if isinstance(result, Call) and result.shape is None:
        return replace(result, shape=part.shape, value=part.value)
    return lined_up_as(result, part) or result


def _rewritten(part: Expression) -> Expression:
    match part:
        case Number(number):
            known = (form for x, form in _CONSTANTS.items() if math.isclose(x, number))
            return next(known, part)
        case Call("-", (Number(1), Call(head) as mask)) if head in _OPPOSITES:
            return _rewritten(call("~", mask))
        case Call("+" | "-" as sign, (a, b)):
            return _added(_unguarded(a), sign, _unguarded(b))
        case Call("*" | "/" | "neg"):
            return Product.of(part).written()
        case Call("**", (base, Number(power))) if power in (0, 1):
            return base if power else ONE
        case Call("**", (Number(base), Number(power))) if power in (2, 3):
            return Number(math.prod([base] * int(power)))
        case Call("**", (base, Number(power))) if power < 0 and power % 1 == 0:
            return call("/", ONE, _rewritten(call("**", base, Number(-power))))
        case Call("**", (Call("sqrt", (a,)), Number(2))):
            return a
        case Call("T", (Call("T", (a,)),)) | Call("exp", (Call("log", (a,)),)):
            return a
        case Call("T", (Call("@", (Call("T", (a,)), b)),)):
            return call("@", _rewritten(call("T", b)), a)
        case Call("detach", (a,)):
            return a
        case Call("~", (Call(head, arguments),)) if head in _OPPOSITES:
            return call(_OPPOSITES[head], *arguments)
        case Call(">" | "!=", (Call("relu", (a,)), Number(0))):
            return call(">", a, ZERO)
        case Call("expand", (a, *_)):
            ones = Call("ones", (), shape=part.shape, value=np.broadcast_to(1, part.shape or ()))
            return a if a.shape == part.shape else (Product.of(a) * Product.of(ones)).written()
        case Call("sum", (Call("=="), *_)) if part.value is not None and np.all(part.value <= 1):
            return ONE  # the number of entries that tie for a maximum
    return part


def _added(a: Expression, sign: str, b: Expression) -> Expression:
    if isinstance(a, Number) and isinstance(b, Number):
        return Number(a.number + b.number if sign == "+" else a.number - b.number)
    term = Product.of(b)
    if term.times < 0:
        sign, b = "-" if sign == "+" else "+", (term * Product(times=-1)).written()
    if b == ZERO:
        return a
    if a == ZERO:
        return b if sign == "+" else Product.of(call("neg", b)).written()
    if sign == "+" and isinstance(b, Call) and b.head in ("+", "-"):
        return _added(_added(a, "+", b.arguments[0]), b.head, b.arguments[1])
    if sign == "+" and Product.of(a).times < 0:
        return _added(b, sign, a)
    if isinstance(a, Call) and a.head == {"+": "-", "-": "+"}[sign] and a.arguments[1] == b:
        return a.arguments[0]
    return call(sign, a, b)


def _unguarded(term: Expression) -> Expression:
    """Rules add terms such as `a == 0` for a tie or a zero. Where none occurs, leave them out."""

    def is_guard(x: Expression) -> bool:
        tests = {part.head for part in parts(x) if isinstance(part, Call)} & {*COMPARISONS}
        return has_head(x, "==", "!=", *LOGIC) and x.value is not None and tests in ({"=="}, {"!="})

    if any(is_guard(factor) and not np.any(factor.value) for factor in Product.of(term).above):
        return ZERO
    return ONE if is_guard(term) and np.all(term.value) else term


def _multiplied(coefficient: float, factors: list[Expression]) -> Expression:
    repeats = Counter((x, x.shape) for x in factors)  # a column times the same row is no square
    powers = [_rewritten(call("**", x, Number(n))) for (x, _), n in repeats.items()]
    if coefficient != 1 or not powers:
        powers.insert(0, Number(coefficient))
    return reduce(lambda a, b: call("*", a, b), powers)
