"""The table of a Tensor's operators and methods: `x.exp()` is the function `exp(x)`."""

from collections.abc import Callable
from typing import Any

from ..engine import Op, Tensor
from ..ops import arithmetic, logic
from ..support import dtypes
from ..support.errors import DTypeError
from .functions import (
    converting,
    joining,
    multiplying,
    pointwise,
    reducing,
    reshaping,
    selecting,
    updating,
)
from .functions.updating import in_place, in_place_view


def operator(op: Op, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    """The method behind `a + b` and its kin; `reflected` for `2 + a`."""
    apply, no_options = op.apply, {}

    def method(self: Tensor, other: Any) -> Tensor:
        try:
            return apply((other, self) if reflected else (self, other), no_options)
        except DTypeError:
            if getattr(other, "__array_ufunc__", True) is None:  # NumPy's sign for "leave it to me"
                return NotImplemented
            raise

    method.__name__ = op.name
    return method


class Methods:
    """All of a Tensor that is only another name for a function."""

    __add__, __radd__ = operator(arithmetic.add), operator(arithmetic.add, reflected=True)
    __sub__, __rsub__ = operator(arithmetic.sub), operator(arithmetic.sub, reflected=True)
    __mul__, __rmul__ = operator(arithmetic.mul), operator(arithmetic.mul, reflected=True)
    __truediv__, __rtruediv__ = operator(arithmetic.div), operator(arithmetic.div, reflected=True)
    __pow__, __rpow__ = operator(arithmetic.pow_), operator(arithmetic.pow_, reflected=True)
    __mod__, __rmod__ = (
        operator(arithmetic.remainder),
        operator(arithmetic.remainder, reflected=True),
    )
    __floordiv__, __rfloordiv__ = (
        operator(arithmetic.floor_divide),
        operator(arithmetic.floor_divide, reflected=True),
    )
    __and__, __rand__ = operator(logic.bitwise_and), operator(logic.bitwise_and, reflected=True)
    __or__, __ror__ = operator(logic.bitwise_or), operator(logic.bitwise_or, reflected=True)
    __xor__, __rxor__ = operator(logic.bitwise_xor), operator(logic.bitwise_xor, reflected=True)
    __iadd__ = in_place(__add__)
    __isub__ = in_place(__sub__)
    __imul__ = in_place(__mul__)
    __itruediv__ = in_place(__truediv__)
    __ipow__ = in_place(__pow__)
    __imod__ = in_place(__mod__)
    __ifloordiv__ = in_place(__floordiv__)
    __iand__ = in_place(__and__)
    __ior__ = in_place(__or__)
    __ixor__ = in_place(__xor__)
    __lt__, __le__, __gt__, __ge__ = pointwise.lt, pointwise.le, pointwise.gt, pointwise.ge
    __neg__, __abs__, __invert__ = pointwise.neg, pointwise.abs, pointwise.bitwise_not
    __matmul__ = multiplying.matmul
    __getitem__, __setitem__ = selecting.getitem, selecting.setitem

    add = pointwise.add
    sub = pointwise.sub
    mul = pointwise.mul
    div = pointwise.div
    pow = pointwise.pow
    neg = pointwise.neg
    abs = pointwise.abs
    remainder = pointwise.remainder
    floor_divide = pointwise.floor_divide
    multiply = pointwise.multiply
    divide = pointwise.divide
    subtract = pointwise.subtract
    square = pointwise.square
    reciprocal = pointwise.reciprocal
    sqrt = pointwise.sqrt
    rsqrt = pointwise.rsqrt
    exp = pointwise.exp
    expm1 = pointwise.expm1
    log = pointwise.log
    log1p = pointwise.log1p
    log2 = pointwise.log2
    log10 = pointwise.log10
    sin = pointwise.sin
    cos = pointwise.cos
    tan = pointwise.tan
    asin = pointwise.asin
    acos = pointwise.acos
    atan = pointwise.atan
    atan2 = pointwise.atan2
    sinh = pointwise.sinh
    cosh = pointwise.cosh
    tanh = pointwise.tanh
    sigmoid = pointwise.sigmoid
    erf = pointwise.erf
    relu = pointwise.relu
    floor = pointwise.floor
    ceil = pointwise.ceil
    trunc = pointwise.trunc
    round = pointwise.round
    sign = pointwise.sign
    clamp = pointwise.clamp
    clip = pointwise.clip
    clamp_min = pointwise.clamp_min
    clamp_max = pointwise.clamp_max
    maximum = pointwise.maximum
    minimum = pointwise.minimum
    where = pointwise.keep_where
    masked_fill = pointwise.masked_fill
    nan_to_num = pointwise.nan_to_num
    lerp = pointwise.lerp
    addcmul = pointwise.addcmul
    addcdiv = pointwise.addcdiv
    eq = pointwise.eq
    ne = pointwise.ne
    lt = pointwise.lt
    le = pointwise.le
    gt = pointwise.gt
    ge = pointwise.ge
    equal = pointwise.equal
    isclose = pointwise.isclose
    allclose = pointwise.allclose
    isnan = pointwise.isnan
    isinf = pointwise.isinf
    isfinite = pointwise.isfinite
    logical_not = pointwise.logical_not
    logical_and = pointwise.logical_and
    logical_or = pointwise.logical_or
    logical_xor = pointwise.logical_xor
    bitwise_not = pointwise.bitwise_not
    bitwise_and = pointwise.bitwise_and
    bitwise_or = pointwise.bitwise_or
    bitwise_xor = pointwise.bitwise_xor

    sum = reducing.sum
    mean = reducing.mean
    prod = reducing.prod
    var = reducing.var
    std = reducing.std
    norm = reducing.norm
    max = reducing.max
    min = reducing.min
    amax = reducing.amax
    amin = reducing.amin
    argmax = reducing.argmax
    argmin = reducing.argmin
    all = reducing.all
    any = reducing.any
    count_nonzero = reducing.count_nonzero
    sort = reducing.sort
    argsort = reducing.argsort
    median = reducing.median
    topk = reducing.topk
    cumsum = reducing.cumsum
    cumprod = reducing.cumprod
    logsumexp = reducing.logsumexp
    softmax = reducing.softmax
    log_softmax = reducing.log_softmax

    matmul = multiplying.matmul
    mm = multiplying.mm
    bmm = multiplying.bmm
    mv = multiplying.mv
    dot = multiplying.dot
    outer = multiplying.outer
    trace = multiplying.trace

    view = reshaping.view
    view_as = reshaping.view_as
    reshape = reshaping.reshape
    reshape_as = reshaping.reshape_as
    flatten = reshaping.flatten
    ravel = reshaping.ravel
    unflatten = reshaping.unflatten
    squeeze = reshaping.squeeze
    unsqueeze = reshaping.unsqueeze
    permute = reshaping.permute
    transpose = reshaping.transpose
    swapaxes = reshaping.swapaxes
    t = reshaping.t
    T, mT = property(reshaping.reverse_dims), property(reshaping.matrix_transpose)
    movedim = reshaping.movedim
    moveaxis = reshaping.moveaxis
    expand = reshaping.expand
    expand_as = reshaping.expand_as
    broadcast_to = reshaping.broadcast_to
    repeat = reshaping.repeat
    tile = reshaping.tile
    flip = reshaping.flip
    roll = reshaping.roll
    tril = reshaping.tril
    triu = reshaping.triu
    diag = reshaping.diag
    diagonal = reshaping.diagonal
    diag_embed = reshaping.diag_embed

    select = joining.select
    narrow = joining.narrow
    unbind = joining.unbind
    split = joining.split
    chunk = joining.chunk

    gather = selecting.gather
    scatter = selecting.scatter
    scatter_add = selecting.scatter_add
    index_select = selecting.index_select
    index_add = selecting.index_add
    masked_select = selecting.masked_select
    repeat_interleave = selecting.repeat_interleave
    unfold = selecting.unfold
    nonzero = selecting.nonzero
    bincount = selecting.bincount
    unique = selecting.unique

    to = converting.to
    type = converting.type_
    type_as = converting.type_as
    cpu = converting.cpu
    cuda = converting.cuda
    new_tensor = converting.new_tensor
    new_full = converting.new_full
    new_zeros = new_empty = converting.new_zeros
    new_ones = converting.new_ones
    clone = converting.clone
    detach = converting.detach
    contiguous = converting.contiguous
    is_contiguous = converting.is_contiguous

    copy_ = updating.copy_
    fill_ = updating.fill_
    zero_ = updating.zero_
    uniform_ = updating.uniform_
    normal_ = updating.normal_
    bernoulli_ = updating.bernoulli_
    random_ = updating.random_

    float = converting.converter(dtypes.float32)
    double = converting.converter(dtypes.float64)
    half = converting.converter(dtypes.float16)
    long = converting.converter(dtypes.int64)
    int = converting.converter(dtypes.int32)
    byte = converting.converter(dtypes.uint8)
    bool = converting.converter(dtypes.bool_)

    add_ = in_place(add)
    sub_ = in_place(sub)
    mul_ = in_place(mul)
    div_ = in_place(div)
    pow_ = in_place(pow)
    neg_ = in_place(neg)
    abs_ = in_place(abs)
    sqrt_ = in_place(sqrt)
    exp_ = in_place(exp)
    log_ = in_place(log)
    tanh_ = in_place(tanh)
    sigmoid_ = in_place(sigmoid)
    relu_ = in_place(relu)
    floor_ = in_place(floor)
    round_ = in_place(round)
    sign_ = in_place(sign)
    clamp_ = in_place(clamp)
    clip_ = in_place(clip)
    clamp_min_ = in_place(clamp_min)
    clamp_max_ = in_place(clamp_max)
    masked_fill_ = in_place(masked_fill)
    lerp_ = in_place(lerp)
    addcmul_ = in_place(addcmul)
    addcdiv_ = in_place(addcdiv)
    tril_ = in_place(tril)
    triu_ = in_place(triu)
    scatter_ = in_place(scatter)
    scatter_add_ = in_place(scatter_add)
    index_add_ = in_place(index_add)
    squeeze_ = in_place_view(squeeze)
    unsqueeze_ = in_place_view(unsqueeze)
    transpose_ = in_place_view(transpose)
    t_ = in_place_view(t)
