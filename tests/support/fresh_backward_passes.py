"""More backward passes, right and wrong, written without reading or running the checker.

The format is that of ``backward_passes``, with two additions: where ``out`` is a tuple, so
is ``dout``; and where an input in ``wrt`` is a dict of arrays, so is its gradient. Some
layers mutate their arguments or draw random numbers, so deep-copy ``inputs`` before use.

Faults are model-labelled, and ``other`` where behaviour alone cannot reveal the cause.
``correct`` and ``wrong_inputs`` were compared with PyTorch's autograd at the given inputs.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from backward_passes import Case, family

rng = np.random.RandomState(70419)
CASES: list[Case] = []
cases_of = partial(family, cases=CASES)


def draw(*shapes, scale=1.0):
    return [scale * rng.standard_normal(shape) for shape in shapes]


def single(arrays):
    return [a.astype(np.float32) if getattr(a, "dtype", None) == np.float64 else a for a in arrays]


def expit(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def conv2d(v):
    def taps(w, stride, rows, cols):
        for i, j in np.ndindex(w.shape[2:]):
            yield i, j, np.s_[:, :, i : i + stride * rows : stride, j : j + stride * cols : stride]

    def forward(x, w, b, conf):
        p, s = conf["pad"], conf["stride"]
        xp = np.pad(x, ((0, 0), (0, 0), (p, p), (p, p)))
        rows, cols = ((xp.shape[a] - w.shape[a]) // s + 1 for a in (2, 3))
        out = b[:, None, None]
        for i, j, at in taps(w, s, rows, cols):
            out = out + np.einsum("nchw,fc->nfhw", xp[at], w[:, :, i, j])
        return out, (xp, w, p, s)

    def backward(dout, cache):
        xp, w, p, s = cache
        dxp, dw = np.zeros_like(xp), np.zeros_like(w)
        kernel = w[:, :, ::-1, ::-1] if v == "scatters-rotated-filter" else w
        for i, j, at in taps(w, s, *dout.shape[2:]):
            if v == "taps-replace-each-other":
                dxp[at] = 0
            dxp[at] += np.einsum("nfhw,fc->nchw", dout, kernel[:, :, i, j])
            dw[:, :, i, j] = np.einsum("nfhw,nchw->fc", dout, xp[at])
        start = 0 if v == "crop-starts-at-corner" else p
        dx = dxp[:, :, start : start + xp.shape[2] - 2 * p, start : start + xp.shape[3] - 2 * p]
        db = dout.sum((0, 2, 3))
        if v == "padding-kept":
            dx = dxp
        elif v == "db-averaged-over-pixels":
            db = dout.mean((2, 3)).sum(0)
        elif v == "dw-rotated-float32":
            dw = dw[:, :, ::-1, ::-1]
        elif v == "last-channel-skipped-large":
            dx[:, -1] = 0
        return dx, dw, db

    return forward, backward


def conv_inputs(x=(2, 2, 5, 6), filters=3, stride=1):
    return [*draw(x, (filters, x[1], 3, 3), (filters,)), {"stride": stride, "pad": 1}]


add = cases_of(conv2d, conv_inputs, (0, 1, 2))
add("same-padding")
add("stride-2", inputs=conv_inputs(stride=2))
add("float32-large", hard=True, inputs=single(conv_inputs((4, 8, 24, 24), 8)))
add("scatters-rotated-filter", "flipped-kernel", (0,))
add("taps-replace-each-other", "overwrite", (0,))
add("crop-starts-at-corner", "other", (0,))
add("padding-kept", "shape", (0,))
add("db-averaged-over-pixels", "scale", (2,))
add("dw-rotated-float32", "flipped-kernel", (1,), hard=True, inputs=single(conv_inputs()))
add("last-channel-skipped-large", "partial", (0,), hard=True, inputs=conv_inputs((2, 32, 16, 16)))


def lstm_step(v):
    def forward(x, h, c, wx, wh, b):
        i, f, o, g = np.split(x @ wx + h @ wh + b, 4, axis=1)
        i, f, o, g = expit(i), expit(f), expit(o), np.tanh(g)
        c2 = f * c + i * g
        return (o * np.tanh(c2), c2), (x, h, c, wx, wh, i, f, o, g, c2)

    def backward(dout, cache):
        x, h, c, wx, wh, i, f, o, g, c2 = cache
        dh2, dc2 = dout
        t = np.tanh(c2)
        dc = dh2 * o * (1 - t * t) + (0 if v == "cell-upstream-dropped" else dc2)
        held = c2 if v == "forget-gate-sees-new-cell" else c
        di, df = dc * g * i * (1 - i), dc * held * f * (1 - f)
        da = np.hstack([di, df, dh2 * t * o * (1 - o), dc * i * (1 - g * g)])
        states = da @ wh.T, dc * f
        if v == "dc-before-dh":
            states = states[::-1]
        dwh = np.zeros_like(wh) if v == "dwh-never-filled" else h.T @ da
        return da @ wx.T, *states, x.T @ da, dwh, da.sum(0)

    return forward, backward


def lstm_inputs():
    return draw((3, 5), (3, 2), (3, 2), (5, 8), (2, 8), (8,), scale=0.7)


add = cases_of(lstm_step, lstm_inputs, (0, 1, 2, 3, 4, 5))
add("two-outputs", hard=True)
add("two-outputs-float32", hard=True, inputs=single(lstm_inputs()))
add("cell-upstream-dropped", "other", hard=True)
add("forget-gate-sees-new-cell", "other", (0, 1, 3, 4, 5), hard=True)
add("dc-before-dh", "swapped", (1, 2), hard=True)
add("dwh-never-filled", "zero", (4,), hard=True)


def attention(v):
    def forward(q, k, val):
        s = q @ k.T / q.shape[1] ** 0.5
        if v == "causal":
            s = np.where(np.tri(len(q), dtype=bool), s, -np.inf)
        if "float32-softmax" in v:
            s = s.astype(np.float32)
        p = np.exp(s - s.max(1, keepdims=True))
        p /= p.sum(1, keepdims=True)
        return p @ val, (q, k, val, p)

    def backward(dout, cache):
        q, k, val, p = cache
        dp = dout @ val.T
        ds = p * (dp - (dp * p).sum(1, keepdims=True))
        if "no-root-d" not in v:
            ds = ds / q.shape[1] ** 0.5
        dq, dk = ds @ k, (ds if v == "dk-scores-untransposed" else ds.T) @ q
        dv = (p if v == "dv-weights-untransposed" else p.T) @ dout
        return (dk, dq, dv) if v == "dk-before-dq" else (dq, dk, dv)

    return forward, backward


add = cases_of(attention, lambda: draw((4, 6), (4, 6), (4, 3)), (0, 1, 2))
add("one-head")
add("causal")
add("float32-softmax", hard=True)
add("no-root-d-float32-softmax", "scale", (0, 1), hard=True)
add("dk-before-dq", "swapped", (0, 1))
add("dv-weights-untransposed", "transpose", (2,))
add("dk-scores-untransposed", "other", (1,))


def layer_norm(v):
    def forward(x, gain, bias, eps):
        centred = x - x.mean(-1, keepdims=True)
        var = (centred**2).mean(-1, keepdims=True)
        z = centred / np.sqrt(var + eps)
        return z * gain + bias, (z, var, gain, eps)

    def backward(dout, cache):
        z, var, gain, eps = cache
        dz, n = dout * gain, z.shape[-1] - (v == "n-minus-one-wide")
        through = dz.sum(-1, keepdims=True) + z * (dz * z).sum(-1, keepdims=True)
        dx = (dz - through / n) / np.sqrt(var + (0 if v == "eps-left-out" else eps))
        dgain = (z if v == "dgain-sums-z" else dout * z).sum((0, 1))
        return dx, dgain, dout.sum(0 if v == "dbias-keeps-time-axis" else (0, 1))

    return forward, backward


def norm_inputs(width=5, scale=1.0):
    return [*draw((2, 3, width), scale=scale), *draw((width,), (width,)), 1e-5]


add = cases_of(layer_norm, norm_inputs, (0, 1, 2))
add("sequence")
add("constant-rows", hard=True, inputs=[np.full((2, 3, 5), 7.0), *norm_inputs()[1:]])
add("n-minus-one-wide", "other", (0,), hard=True, inputs=norm_inputs(256))
add("eps-left-out", "other", (0,), hard=True, inputs=norm_inputs(scale=0.08))
add("dgain-sums-z", "upstream-ignored", (1,))
add("dbias-keeps-time-axis", "shape", (2,))


def huber(v):
    def forward(pred, target, delta):
        r = pred - target
        loss = np.where(np.abs(r) <= delta, r * r / 2, delta * (np.abs(r) - delta / 2))
        return loss.mean(), (r, delta)

    def backward(dout, cache):
        r, delta = cache
        d = (r if v == "never-clipped" else np.clip(r, -delta, delta)) / r.size
        if v == "loss-weight-unused":
            return (d,)
        return (dout * (-d if v.startswith("target-minus-pred") else d),)

    return forward, backward


add = cases_of(huber, lambda: [*draw((4, 3), (4, 3)), 1.0])
add("both-regimes")
add("never-clipped", "other")
add("target-minus-pred", "sign")
add("target-minus-pred-huge", "sign", hard=True, inputs=[*draw((4, 3), (4, 3), scale=1e8), 1.0])
add("loss-weight-unused", "upstream-ignored", hard=True)


def binary_ce(v):
    def forward(p, y):
        return -np.where(y == 1, np.log(p), np.log1p(-p)).mean(), (p, y)

    def backward(dout, cache):
        p, y = cache
        d = (p - y) / (p * (1 - p) + (1e-8 if v == "eps-only-in-backward" else 0))
        if v == "logit-gradient-returned":
            d = p - y
        return (dout * d / p.size,)

    return forward, backward


EDGE = np.array([2e-8, 1e-4, 0.3, 0.8, 1 - 1e-4, 1 - 1e-7]), np.array([1, 0, 1, 0, 1, 0])
add = cases_of(binary_ce, lambda: [rng.uniform(0.1, 0.9, 8), np.arange(8) % 2])
add("interior")
add("near-0-and-1", hard=True, inputs=[a.copy() for a in EDGE])
add("eps-only-in-backward", "other", hard=True, inputs=[a.copy() for a in EDGE])
add("logit-gradient-returned", "other")


def multiclass_hinge(v):
    def forward(scores, y):
        rows = np.arange(len(y))
        margins = np.maximum(scores - scores[rows, y][:, None] + 1, 0)
        margins[rows, y] = 0
        return margins.sum() / len(y), (margins, y)

    def backward(dout, cache):
        margins, y = cache
        d = (margins > 0) / len(y)
        if v != "true-class-left-out":
            d[np.arange(len(y)), y] = -d.sum(1)
        return (dout * d,)

    return forward, backward


add = cases_of(multiclass_hinge, lambda: [*draw((6, 4)), rng.randint(0, 4, 6)])
add("generic")
add("on-the-margin", hard=True, inputs=[rng.randint(0, 3, (6, 4)) * 1.0, np.arange(6) % 4])
add("true-class-left-out", "partial")


def sort_rows(v):
    def forward(x):
        order = np.argsort(x, axis=1, kind="stable")
        if v == "sorts-in-place":
            x.sort(axis=1)
            return x, order
        return np.take_along_axis(x, order, 1), order

    def backward(dout, order):
        back = order if "not-inverted" in v else np.argsort(order, axis=1)
        return (np.take_along_axis(dout, back, 1),)

    return forward, backward


add = cases_of(sort_rows, lambda: draw((3, 6)))
add("distinct")
add("tied", hard=True, inputs=[rng.randint(0, 3, (3, 6)) * 0.5])
add("sorts-in-place", hard=True)
add("permutation-not-inverted", "transpose")  # the inverse of a permutation is its transpose
add("not-inverted-close-values", "transpose", hard=True, inputs=[1 + 1e-7 * draw((3, 6))[0]])


def discounted_returns(v):
    def forward(rewards, gamma):
        out = rewards.copy()
        for t in range(len(out) - 2, -1, -1):
            out[t] += gamma * out[t + 1]
        return out, gamma

    def backward(dout, gamma):
        d = dout.copy()
        if v != "nothing-carried":
            source = dout if v == "carried-one-step" else d
            for t in range(1, len(d)):
                d[t] += gamma * source[t - 1]
        return (d,)

    return forward, backward


add = cases_of(discounted_returns, lambda: [*draw((7,)), 0.9])
add("scan")
add("nothing-carried", "diagonal-only")
add("carried-one-step", "other", hard=True, inputs=[*draw((7,)), 0.03])


def unit_rows(v):
    def forward(x):
        length = np.sqrt((x * x).sum(1, keepdims=True))
        return x / length, (x / length, length)

    def backward(dout, cache):
        u, length = cache
        if v.startswith("own-entry-only"):
            return (dout * (1 - u * u) / length,)
        along = u * (dout * u).sum(1, keepdims=True)
        return ((dout + along if v == "projection-added" else dout - along) / length,)

    return forward, backward


add = cases_of(unit_rows, lambda: draw((3, 4)))
add("projected")
add("rows-of-mixed-scale", hard=True, inputs=[draw((3, 4))[0] * [[1e-10], [1.0], [1e10]]])
add("own-entry-only", "diagonal-only")
add("own-entry-only-huge", "diagonal-only", hard=True, inputs=draw((3, 4), scale=1e9))
add("projection-added", "other")


def arccos(v):
    def backward(dout, x):
        d = dout / np.sqrt((1 - x) * (1 + x))
        return (d if v == "arcsin-rule-at-edge" else -d,)

    return lambda x: (np.arccos(x), x), backward


add = cases_of(arccos, lambda: [np.array([-1 + 1e-8, -0.9999, -0.2, 0.6, 1 - 1e-6])])
add("at-edge", hard=True)
add("arcsin-rule-at-edge", "sign", hard=True)


def gelu(v):
    c = (2 / np.pi) ** 0.5

    def forward(x):
        t = np.tanh(c * (x + 0.044715 * x**3))
        return x * (1 + t) / 2, (x, t)

    def backward(dout, cache):
        x, t = cache
        cubic = {"digit-dropped": 3 * 0.04715, "power-rule-float32": 0.044715}.get(v, 3 * 0.044715)
        slope = (1 + t + x * (1 - t * t) * c * (1 + cubic * x * x)) / 2
        return (slope if v == "slope-returned" else dout * slope,)

    return forward, backward


add = cases_of(gelu, lambda: draw((4, 5)))
add("tanh-form")
add("float32-half-a-million", hard=True, inputs=single(draw((500, 1000))))
add("digit-dropped", "other", hard=True)
add("power-rule-float32", "other", hard=True, inputs=single(draw((4, 5))))
add("slope-returned", "upstream-ignored")


def clamp(v):
    def forward(x, low, high):
        out = np.clip(x, low, high, out=x if "in-place" in v else None)
        return out, (x, low, high)

    def backward(dout, cache):
        x, low, high = cache  # after a clip in place, every entry looks inside
        above, below = x >= low, x <= high
        inside = {"upper-bound-unchecked": above, "or-for-and": above | below}.get(v, above & below)
        return (dout * inside,)

    return forward, backward


add = cases_of(clamp, lambda: [*draw((4, 6), scale=1.5), -1.0, 1.0])
add("both-bounds")
add("on-the-bounds", hard=True, inputs=[np.arange(-6, 6).reshape(3, 4) / 2, -1.0, 1.0])
add("upper-bound-unchecked", "mask")
add("or-for-and", "mask")
add("gate-read-after-in-place-clip", "mask", hard=True)


def softplus(v):
    def backward(dout, x):
        if v == "inf-over-inf-float32":
            return (dout * (np.exp(x) / (1 + np.exp(x))),)
        return (dout * np.exp(-np.logaddexp(0, -x)),)

    return lambda x: (np.logaddexp(0, x), x), backward


add = cases_of(softplus, lambda: single([np.array([-95.0, -12.0, -0.4, 1.3, 20.0, 95.0])]))
add("wide-range-float32", hard=True)
add("inf-over-inf-float32", "non-finite", hard=True)


def masked_mean(v):
    def forward(x, keep):
        count = keep.sum(1, keepdims=True)
        return (x * keep).sum(1) / np.maximum(count[:, 0], 1), (keep, count)

    def backward(dout, cache):
        keep, count = cache
        share = dout[:, None] / (count if v == "empty-row-divides-by-0" else np.maximum(count, 1))
        return (share * (np.ones_like(keep) if v == "padding-gets-gradient" else keep),)

    return forward, backward


def padded(*lengths):
    return [*draw((len(lengths), 6)), np.arange(6) < np.array(lengths)[:, None]]


add = cases_of(masked_mean, lambda: padded(6, 2, 4))
add("ragged")
add("padding-gets-gradient", "mask")
add("empty-row-divides-by-0", "non-finite", inputs=padded(3, 0, 5))


def channel_dropout(v):
    def sample(shape, p):
        source = np.random.default_rng() if "own-generator" in v else np.random
        return source.random((*shape[:2], 1)) >= p

    def forward(x, conf):
        keep = sample(x.shape, conf["p"])
        return x * keep / (1 - conf["p"]), (keep, conf["p"])

    def backward(dout, cache):
        keep, p = cache
        if v == "mask-drawn-again":
            keep = sample(dout.shape, p)
        d = dout * keep / (p if v == "divides-by-drop-rate" else 1 - p)
        return (-d if v == "negated-own-generator" else d,)

    return forward, backward


add = cases_of(channel_dropout, lambda: [*draw((6, 8, 2)), {"p": 0.4}])
add("global-generator", hard=True)
add("mask-drawn-again", "mask", hard=True)
add("divides-by-drop-rate", "scale", hard=True)
add("negated-own-generator", "sign", hard=True)


def reparameterise(v):
    def forward(mu, logvar):
        noise = np.random.standard_normal(mu.shape) * np.exp(logvar / 2)
        return mu + noise, noise

    def backward(dout, noise):
        return dout, dout * noise * (1 if v == "half-forgotten" else 0.5)

    return forward, backward


add = cases_of(reparameterise, lambda: draw((3, 4), (3, 4)), (0, 1))
add("gaussian-noise", hard=True)
add("half-forgotten", "scale", (1,), hard=True)


def graph_sum(v):
    def forward(h, source, target):
        out = np.zeros_like(h)
        np.add.at(out, target, h[source])
        return out, (source, target)

    def backward(dout, cache):
        source, target = cache[::-1] if v == "edges-not-reversed" else cache
        d = np.zeros_like(dout)
        if v.startswith("last-edge-wins"):
            d[source] = dout[target]
        else:
            np.add.at(d, source, dout[target])
        return (d,)

    return forward, backward


def graph():
    return [*draw((5, 3)), np.array([0, 0, 1, 2, 3, 3, 4]), np.array([1, 2, 2, 4, 0, 1, 3])]


add = cases_of(graph_sum, graph)
add("directed")
add("last-edge-wins", "overwrite")
add("edges-not-reversed", "transpose")
add(
    "last-edge-wins-one-repeat-in-2000",
    "overwrite",
    hard=True,
    inputs=[*draw((2000, 4)), np.append(np.arange(2000), 613), rng.randint(0, 2000, 2001)],
)


def solve(v):
    def forward(a, b):
        x = np.linalg.solve(a, b)
        return x, (a, x)

    def backward(dout, cache):
        a, x = cache
        db = np.linalg.solve(a.T, dout)
        da = -np.outer(x, db) if v == "outer-reversed" else -np.outer(db, x)
        return (-da if v == "minus-lost" else da), db

    return forward, backward


add = cases_of(solve, lambda: [draw((4, 4))[0] + 4 * np.eye(4), *draw((4,))], (0, 1))
add("well-conditioned")
HILBERT = 1 / (1 + np.add.outer(np.arange(5), np.arange(5)))
add("hilbert-matrix", hard=True, inputs=[HILBERT, *draw((5,))])
add("outer-reversed", "transpose", (0,))
add("minus-lost", "sign", (0,))


def gated_unit(v):
    def forward(x, params):
        value, gate = x @ params["W"], expit(x @ params["V"])
        return value * gate, (x, params, value, gate)

    def backward(dout, cache):
        x, params, value, gate = cache
        da, db = dout * gate, dout * value * gate * (1 - gate)
        grads = {"W": x.T @ da, "V": x.T @ db}
        if v == "steps-before-dx":
            for key, grad in grads.items():
                params[key] -= 0.01 * grad
        return da @ params["W"].T + db @ params["V"].T, grads

    return forward, backward


add = cases_of(gated_unit, lambda: [*draw((5, 4)), dict(zip("WV", draw((4, 3), (4, 3))))], (0, 1))
add("dict-of-parameters", hard=True)
add("steps-before-dx", "other", (0,), hard=True)


def upsample(v):
    def forward(x, k):
        return x.repeat(k, 0).repeat(k, 1), k

    def backward(dout, k):
        blocks = dout.reshape(len(dout) // k, k, -1, k)
        return (blocks.mean((1, 3)) if "averaged" in v else blocks.sum((1, 3)),)

    return forward, backward


add = cases_of(upsample, lambda: [*draw((2, 4)), 3])
add("nearest")
add("blocks-averaged", "scale")
add("averaged-large-float32", "scale", hard=True, inputs=single([*draw((200, 300)), 2]))


def log_softmax(v):
    def forward(x):
        shifted = x - x.max(1, keepdims=True)
        out = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
        return out, np.exp(out)

    def backward(dout, p):
        total = dout if v == "row-sum-skipped" else dout.sum(1, keepdims=True)
        return (dout - p * total,)

    return forward, backward


add = cases_of(log_softmax, lambda: draw((3, 5)))
add("shifted")
add("row-sum-skipped", "diagonal-only")
add("logits-near-a-million", hard=True, inputs=[1e6 + draw((3, 5))[0]])
add("one-class-dominates-float32", hard=True, inputs=single(draw((3, 5), scale=60)))


def pairwise_distance(v):
    def forward(a, b):
        diff = a[:, None] - b
        dist = np.sqrt((diff**2).sum(-1))
        return dist, diff / dist[..., None]

    def backward(dout, direction):
        pull = dout[..., None] * direction
        da, db = pull.sum(1), -pull.sum(0)
        if v.startswith("loop-from-one"):
            da[0] = 0
        return da, (db / 2 if v == "root-halved-twice-tiny" else db)

    return forward, backward


add = cases_of(pairwise_distance, lambda: draw((4, 3), (5, 3)), (0, 1))
add("euclidean")
add("loop-from-one", "partial", (0,))
add("loop-from-one-float32", "partial", (0,), hard=True, inputs=single(draw((60, 3), (5, 3))))
add("root-halved-twice-tiny", "scale", (1,), hard=True, inputs=draw((4, 3), (5, 3), scale=1e-11))


def split_heads(v):
    def forward(x, heads):
        return x.reshape(len(x), heads, -1).transpose(1, 0, 2), x.shape

    def backward(dout, shape):
        return ((dout if v == "reshaped-only" else dout.transpose(1, 0, 2)).reshape(shape),)

    return forward, backward


add = cases_of(split_heads, lambda: [*draw((4, 6)), 2])
add("view-of-input")
add("reshaped-only", "transpose")
