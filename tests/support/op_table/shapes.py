"""Rows for the ops that move, choose and overwrite entries."""

from .reductions import CUBE, method
from .row import Row, labels, mask


def index(name, key, shape=(3, 4, 2)):
    return Row(f"index-{name}", lambda T, a: a[key], shape)


def padding(widths, mode):
    def oracle(T, a):
        return T.nn.functional.pad(a, widths, mode)

    return Row(
        f"pad-{mode}-{widths}", lambda T, a: T.pad(a, widths, mode), (1, 3, 3), oracle=oracle
    )


def written(name, write, *inputs, **traits):
    """A row for `write(copy of the first input, *the others)`."""

    def call(T, a, *others):
        y = a * 2
        write(y, *others)
        return y * y

    return Row(f"write-{name}", call, (3, 4), *inputs, **traits)


ROWS = [
    method("reshape", 3, -1),
    method("view", -1),
    method("flatten", 1),
    method("unflatten", 1, (2, -1), shape=(2, 4)),
    method("squeeze", shape=(1, 3, 1)),
    method("unsqueeze", -2),
    method("permute", 2, 0, 1),
    method("transpose", 0, 1),
    method("movedim", 0, -1),
    method("t", shape=(2, 3)),
    method("expand", 2, -1, 3, shape=(2, 1)),
    method("repeat", 2, 1, 2, shape=(2, 2)),
    method("tile", (2,), shape=(2, 2)),
    method("repeat_interleave", 2, 1, shape=(2, 2)),
    method("flip", 0, 2),
    method("roll", 1, 1),
    method("tril", shape=(3, 4)),
    method("triu", 1, shape=(2, 3, 3)),
    method("diag", 1, shape=(3,)),
    method("diag", -1, shape=(3, 4)),
    method("diagonal", 0, 2, 0),
    method("unfold", 1, 3, 2, shape=(2, 5, 2)),
    method("narrow", 1, 1, 2),
    Row("cat", lambda T, a, b: T.cat([a, b, a], -1), (2, 1), (2, 3)),
    Row("stack", lambda T, a, b: T.stack([a, b], 1), (2, 3), (2, 3)),
    Row("split", lambda T, a: a.split(2, 1)[0] * a.split([1, 2, 2], 1)[2], (2, 5)),
    Row("chunk", lambda T, a: a.chunk(3)[1] * a.chunk(3)[2], (5,)),
    Row("unbind", lambda T, a: a.unbind(1)[0] * a.unbind(1)[2], CUBE),
    padding((1, 2, 0, 1), "constant"),
    padding((-1, 2), "constant"),
    *[padding((2, 1, 0, 1), mode) for mode in ("reflect", "replicate", "circular")],
    index("integer", 1),
    index("entry", (1, -1, 0)),
    index("slices", (slice(1, None), slice(None, None, 2))),
    index("none-ellipsis", (None, ..., 1)),
    index("repeats", [2, 0, 2]),
    index("pairs", ([0, 0, 2], slice(None), [1, 1, 0])),
    index("integer-apart-from-list", (0, slice(None), [1, 0, 1])),
    Row("index-overlapping", lambda T, a: a[1:] * a[:-1] + a[0] + a.sum(), (4,)),
    Row("index-tensor", lambda T, a, i: a[i], (4, 2), labels(4, 2, 3)),
    Row("index-labels", lambda T, a, i: a[range(3), i], (3, 4), labels(4, 3)),
    Row("index-argmax", lambda T, a, b: b[a.argmax()] * a, (3,), (3,)),
    Row("index-mask", lambda T, a: a[a > 0].sum(), (3, 4), fixed_shapes=False),
    Row("gather", lambda T, a, i: a.gather(1, i), (3, 4), labels(4, 2, 5)),
    Row("index_select", lambda T, a, i: a.index_select(1, i), (2, 3), labels(3, 4)),
    Row("index_add", lambda T, a, i, b: a.index_add(0, i, b), (3, 2), labels(3, 4), (4, 2)),
    Row("scatter", lambda T, a, i, b: a.scatter(1, i, b), (3, 4), labels(4, 3, 1), (3, 1)),
    Row("scatter_add", lambda T, a, i, b: a.scatter_add(1, i, b), (2, 3), labels(3, 2, 4), (2, 4)),
    written("row", lambda y, v: y.__setitem__(1, v), (4,)),
    written("broadcast", lambda y, v: y.__setitem__((slice(None), slice(1, 3)), v), (3, 1)),
    written("list", lambda y, v: y.__setitem__([2, 0], v), (2, 4)),
    written("mask", lambda y, m: y.__setitem__(m, 0.5), mask(3, 4), fixed_shapes=False),
    written("through-a-slice", lambda y, v: y[1:, 0].mul_(v), (2,)),
    written("through-a-transpose", lambda y, v: y.T[1].add_(v), (3,)),
    written("diagonal", lambda y, v: y.diagonal().copy_(v), (3,)),
    written("whole", lambda y, v: y.add_(v).mul_(1.5), (4,)),
]
