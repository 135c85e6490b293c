"""The table of a Tensor's operators and methods: `x.exp()` is the function `exp(x)`."""

from collections.abc import Callable
from typing import Any

from ..engine import Op, Tensor
from ..ops import arithmetic, logic
from ..support import dtypes
from ..support.errors import DTypeError
from .functions import (
    cat_split,
    conversion,
    counting,
    elementwise,
    gather_scatter,
    indexing,
    inplace,
    matrices,
    products,
    reductions,
    shapes,
)
from .functions.inplace import in_place, in_place_view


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
    __lt__, __le__, __gt__, __ge__ = elementwise.lt, elementwise.le, elementwise.gt, elementwise.ge
    __neg__, __abs__, __invert__ = elementwise.neg, elementwise.abs, elementwise.bitwise_not
    __matmul__ = products.matmul
    __getitem__, __setitem__ = indexing.getitem, indexing.setitem

    add = elementwise.add
    sub = elementwise.sub
    mul = elementwise.mul
    div = elementwise.div
    pow = elementwise.pow
    neg = elementwise.neg
    abs = elementwise.abs
    remainder = elementwise.remainder
    floor_divide = elementwise.floor_divide
    multiply = elementwise.multiply
    divide = elementwise.divide
    subtract = elementwise.subtract
    square = elementwise.square
    reciprocal = elementwise.reciprocal
    sqrt = elementwise.sqrt
    rsqrt = elementwise.rsqrt
    exp = elementwise.exp
    expm1 = elementwise.expm1
    log = elementwise.log
    log1p = elementwise.log1p
    log2 = elementwise.log2
    log10 = elementwise.log10
    sin = elementwise.sin
    cos = elementwise.cos
    tan = elementwise.tan
    asin = elementwise.asin
    acos = elementwise.acos
    atan = elementwise.atan
    atan2 = elementwise.atan2
    sinh = elementwise.sinh
    cosh = elementwise.cosh
    tanh = elementwise.tanh
    sigmoid = elementwise.sigmoid
    erf = elementwise.erf
    relu = elementwise.relu
    floor = elementwise.floor
    ceil = elementwise.ceil
    trunc = elementwise.trunc
    round = elementwise.round
    sign = elementwise.sign
    clamp = elementwise.clamp
    clip = elementwise.clip
    clamp_min = elementwise.clamp_min
    clamp_max = elementwise.clamp_max
    maximum = elementwise.maximum
    minimum = elementwise.minimum
    where = elementwise.keep_where
    masked_fill = elementwise.masked_fill
    nan_to_num = elementwise.nan_to_num
    lerp = elementwise.lerp
    addcmul = elementwise.addcmul
    addcdiv = elementwise.addcdiv
    eq = elementwise.eq
    ne = elementwise.ne
    lt = elementwise.lt
    le = elementwise.le
    gt = elementwise.gt
    ge = elementwise.ge
    equal = elementwise.equal
    isclose = elementwise.isclose
    allclose = elementwise.allclose
    isnan = elementwise.isnan
    isinf = elementwise.isinf
    isfinite = elementwise.isfinite
    logical_not = elementwise.logical_not
    logical_and = elementwise.logical_and
    logical_or = elementwise.logical_or
    logical_xor = elementwise.logical_xor
    bitwise_not = elementwise.bitwise_not
    bitwise_and = elementwise.bitwise_and
    bitwise_or = elementwise.bitwise_or
    bitwise_xor = elementwise.bitwise_xor

    sum = reductions.sum
    mean = reductions.mean
    prod = reductions.prod
    var = reductions.var
    std = reductions.std
    norm = reductions.norm
    max = reductions.max
    min = reductions.min
    amax = reductions.amax
    amin = reductions.amin
    argmax = reductions.argmax
    argmin = reductions.argmin
    all = reductions.all
    any = reductions.any
    count_nonzero = reductions.count_nonzero
    sort = reductions.sort
    argsort = reductions.argsort
    median = reductions.median
    topk = reductions.topk
    cumsum = reductions.cumsum
    cumprod = reductions.cumprod
    logsumexp = reductions.logsumexp
    softmax = reductions.softmax
    log_softmax = reductions.log_softmax

    matmul = products.matmul
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    outer = products.outer
    trace = products.trace
    addmm = products.addmm
    cross = matrices.cross
    det = matrices.det
    inverse = matrices.inverse
    svd = matrices.svd

    view = shapes.view
    view_as = shapes.view_as
    reshape = shapes.reshape
    reshape_as = shapes.reshape_as
    flatten = shapes.flatten
    ravel = shapes.ravel
    unflatten = shapes.unflatten
    squeeze = shapes.squeeze
    unsqueeze = shapes.unsqueeze
    permute = shapes.permute
    transpose = shapes.transpose
    swapaxes = shapes.swapaxes
    t = shapes.t
    T, mT = property(shapes.reverse_dims), property(shapes.matrix_transpose)
    movedim = shapes.movedim
    moveaxis = shapes.moveaxis
    expand = shapes.expand
    expand_as = shapes.expand_as
    broadcast_to = shapes.broadcast_to
    repeat = shapes.repeat
    tile = shapes.tile
    flip = shapes.flip
    roll = shapes.roll
    tril = shapes.tril
    triu = shapes.triu
    diag = shapes.diag
    diagonal = shapes.diagonal
    diag_embed = shapes.diag_embed

    select = cat_split.select
    narrow = cat_split.narrow
    unbind = cat_split.unbind
    split = cat_split.split
    chunk = cat_split.chunk

    gather = gather_scatter.gather
    scatter = gather_scatter.scatter
    scatter_add = gather_scatter.scatter_add
    index_select = gather_scatter.index_select
    index_add = gather_scatter.index_add
    masked_select = gather_scatter.masked_select
    repeat_interleave = gather_scatter.repeat_interleave
    unfold = gather_scatter.unfold
    nonzero = counting.nonzero
    bincount = counting.bincount
    unique = counting.unique

    to = conversion.to
    type = conversion.type_
    type_as = conversion.type_as
    cpu = conversion.cpu
    cuda = conversion.cuda
    new_tensor = conversion.new_tensor
    new_full = conversion.new_full
    new_zeros = new_empty = conversion.new_zeros
    new_ones = conversion.new_ones
    clone = conversion.clone
    detach = conversion.detach
    contiguous = conversion.contiguous
    is_contiguous = conversion.is_contiguous

    copy_ = inplace.copy_
    fill_ = inplace.fill_
    zero_ = inplace.zero_
    uniform_ = inplace.uniform_
    normal_ = inplace.normal_
    bernoulli_ = inplace.bernoulli_
    random_ = inplace.random_

    float = conversion.converter(dtypes.float32)
    double = conversion.converter(dtypes.float64)
    half = conversion.converter(dtypes.float16)
    long = conversion.converter(dtypes.int64)
    int = conversion.converter(dtypes.int32)
    short = conversion.converter(dtypes.int16)
    byte = conversion.converter(dtypes.uint8)
    bool = conversion.converter(dtypes.bool_)

    add_ = in_place(add)
    sub_ = in_place(sub)
    mul_ = in_place(mul)
    div_ = in_place(div)
    pow_ = in_place(pow)
    neg_ = in_place(neg)
    abs_ = inplace.abs_
    sqrt_ = inplace.sqrt_
    exp_ = inplace.exp_
    sin_ = inplace.sin_
    cos_ = inplace.cos_
    ceil_ = in_place(ceil)
    log_ = in_place(log)
    tanh_ = inplace.tanh_
    sigmoid_ = inplace.sigmoid_
    relu_ = inplace.relu_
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
