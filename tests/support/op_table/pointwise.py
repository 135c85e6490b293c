"""Rows for the ops that work entry by entry."""

from .row import Row, mask, positive, unit


def function(name, *inputs):
    return Row(name, lambda T, *xs: getattr(T, name)(*xs), *inputs)


ANYWHERE = "neg abs exp expm1 sin cos atan sinh cosh tanh sigmoid erf relu square"
STAIRCASES = "floor ceil trunc round sign"
COMPARISONS = {
    "eq": lambda a, b: a.round() == b.round(),
    "ne": lambda a, b: a.round() != b.round(),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "and": lambda a, b: (a > 0) & (b > 0),
    "or": lambda a, b: (a > 0) | (b > 0),
    "xor": lambda a, b: (a > 0) ^ (b > 0),
    "not": lambda a, b: ~(a > b),
    "logical_and": lambda a, b: a.relu().logical_and(b.relu()),
    "logical_or": lambda a, b: a.relu().logical_or(b.relu()),
    "logical_xor": lambda a, b: a.relu().logical_xor(b.relu().logical_not()),
    "isclose": lambda a, b: a.isclose(b, atol=1.0),
    "isfinite": lambda a, b: a.isfinite() & ~b.isinf() & ~b.isnan(),
    "any-all": lambda a, b: (a > 0).any(1, keepdim=True) ^ (b > 0).all(),
}

ROWS = [
    *[function(name, (2, 3)) for name in f"{ANYWHERE} {STAIRCASES}".split()],
    *[function(name, positive(2, 3)) for name in ["log", "log1p", "log2", "log10", "sqrt"]],
    *[function(name, positive(2, 3)) for name in ["rsqrt", "reciprocal"]],
    *[function(name, unit(2, 3)) for name in ["tan", "asin", "acos"]],
    *[function(name, (2, 1), (3,)) for name in ["add", "sub", "mul", "maximum", "minimum"]],
    *[function(name, (2, 3), positive(3)) for name in ["div", "remainder", "atan2"]],
    function("pow", positive(2, 3), (3,)),
    function("lerp", (3,), (3,), (3,)),
    function("addcmul", (3,), (3,), (3,)),
    function("addcdiv", (3,), (3,), positive(3)),
    function("nan_to_num", (3,)),
    *[
        Row(f"mask-{name}", lambda T, a, b, test=test: (a + b) * test(a, b), (2, 3), (3,))
        for name, test in COMPARISONS.items()
    ],
    Row("scalars", lambda T, a, b: (a * b + 1 - a / b).tanh() ** 2 - 2 / b, (), positive()),
    Row("scalar-relu", lambda T, a: (a + 5).relu() + (a - 5).relu() - a, ()),
    Row("scalar-pow", lambda T, a, b: a**b + 2**b, positive(), ()),
    Row("scalar-times-matrix", lambda T, a, b: a * b, (), (2, 3)),
    Row("numbers-on-the-left", lambda T, a: 1 - 2 / a + 3**a, positive(3)),
    Row("add-alpha", lambda T, a, b: a.add(b, alpha=2).sub(b * b, alpha=0.5), (3,), (3,)),
    Row("pow-number", lambda T, a: a**3 + a**1 + a**0 + a**9, (3,)),
    Row("pow-fraction", lambda T, a: a**1.5 + a**-2, positive(3)),
    Row("div-floor", lambda T, a, b: T.div(a, b, rounding_mode="floor"), (4,), positive(4)),
    Row("div-trunc", lambda T, a, b: T.div(a, b, rounding_mode="trunc"), (4,), positive(4)),
    Row("clamp", lambda T, a: a.clamp(-0.5, 0.5), (2, 4)),
    Row("clamp-one-side", lambda T, a: a.clamp(min=-0.2) * a.clamp(max=0.4), (2, 4)),
    Row("clamp-tensors", lambda T, a, b, c: T.clamp(a, b, c), (3, 4), (4,), (3, 1)),
    Row("where", lambda T, m, a, b: T.where(m, a, b), mask(2, 3), (2, 3), (3,)),
    Row("where-number", lambda T, a: T.where(a > 0, a, 0.5), (2, 3)),
    Row("masked_fill", lambda T, a, m: a.masked_fill(m, -2.0), (2, 3), mask(3)),
    Row("detach", lambda T, a: a * a.detach().round(), (3,)),
    Row("clone", lambda T, a: a.clone() * a, (3,)),
    Row("cast", lambda T, a: a * (a * 2).long().double(), (4,)),
]
