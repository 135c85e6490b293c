"""Mistakes that look alike in the numbers, and must be told apart."""

import numpy as np
import pytest

from chalkgrad.checker import check_backward, choose_upstreams, compare_gradients


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def windows(x):
    for i, j in np.ndindex((x.shape[2] - 1) // 2, (x.shape[3] - 1) // 2):
        yield np.s_[..., i : i + 1, j : j + 1], np.s_[..., 2 * i : 2 * i + 3, 2 * j : 2 * j + 3]


def max_pool(x):
    patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    return patches[:, :, ::2, ::2].max((4, 5)), x


def max_pool_backward(dout, x, bug=None):
    dx = np.zeros_like(x)
    turns = list(windows(x))
    for out, window in turns[bug == "starts late" : -1 if bug == "stops early" else None]:
        largest = x[window].max(None if bug == "one maximum" else (2, 3), keepdims=True)
        dx[window] = (x[window] == largest) * dout[out] + (bug != "assigns") * dx[window]
    return dx


POOL_BUGS = [
    ("assigns", "overwrite"),
    ("one maximum", "mask"),
    ("starts late", "partial"),
    ("stops early", "partial"),
]


@pytest.mark.parametrize(("bug", "fault"), POOL_BUGS)
def test_an_overlapping_max_pool(bug, fault):
    x = normal(2, 3, 5, 7)
    assert check_backward(max_pool, lambda d, x: max_pool_backward(d, x, bug), x).fault == fault

    upstreams = choose_upstreams([(2, 3, 2, 3)])
    got = [{"x": max_pool_backward(dout, x, bug)} for (dout,) in upstreams]
    report = compare_gradients(
        {"x": x}, upstreams, got, lambda inputs, u: {"x": max_pool_backward(u[0], inputs["x"])}
    )
    assert report.fault == fault


def test_a_filter_keeps_only_the_last_window_which_ends_in_padding():
    def forward(w):
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(normal(3, 6), 1)[1:-1], 3, 1)
        return patches @ w, patches

    report = check_backward(forward, lambda dout, patches: dout[:, -1] @ patches[:, -1], normal(3))
    assert report.fault == "overwrite"


def test_an_index_that_repeats_within_one_output():
    ids = np.array([[0, 0, 2], [2, 3, 3], [0, 1, 3]])

    def backward(dout, table):
        gradient = np.zeros_like(table)
        gradient[ids] += dout[:, None] / 3
        return gradient

    assert (
        check_backward(lambda t: (t[ids].mean(1), t), backward, normal(5, 2)).fault == "overwrite"
    )


def test_batch_statistics_taken_for_constants():
    def forward(x):
        return (x - x.mean(0)) / x.std(0), x.std(0)

    assert check_backward(forward, lambda d, std: d / std, normal(6, 3)).fault == "diagonal-only"


@pytest.mark.parametrize(
    ("bug", "fault"), [(None, None), ("no carry", "diagonal-only"), ("no .T", "transpose")]
)
def test_a_recurrent_layer(bug, fault):
    def forward(x, Wx, Wh):
        states = [np.zeros(len(Wh))]
        for step in x:
            states.append(np.tanh(step @ Wx + states[-1] @ Wh))
        return np.array(states[1:]), (states[1:], Wx, Wh)

    def backward(dout, cache):
        (states, Wx, Wh), dx, carry = cache, [], 0
        for d, h in zip(dout[::-1], states[::-1]):
            da = (d + (bug != "no carry") * carry) * (1 - h**2)
            dx.insert(0, da @ Wx.T)
            carry = da @ (Wh if bug == "no .T" else Wh.T)
        return np.array(dx)

    report = check_backward(forward, backward, (normal(4, 2), normal(2, 3), normal(3, 3)), "x")
    assert report.fault == fault


def test_one_branch_without_the_upstream_gradient():
    report = check_backward(
        lambda x: (np.maximum(x, 0.1 * x), x), lambda d, x: np.where(x > 0, d, 0.1), normal(4, 5)
    )
    assert report.fault == "upstream-ignored"


def test_the_wrong_branch_is_pointed_out():
    def elu(x):
        return np.where(x > 0, x, np.expm1(x)), x

    report = check_backward(elu, lambda d, x: d * np.where(x > 0, 1, np.expm1(x)), normal(4, 5))
    assert "only where x is negative" in report.findings[0].hint


def test_a_hinge_loss_that_counts_every_class():
    def forward(scores):
        return np.maximum(0, scores[:, 1:] - scores[:, :1] + 1).sum(), scores

    def backward(scores):
        return np.ones_like(scores) * [-4, 1, 1, 1, 1]

    assert check_backward(forward, backward, normal(7, 5)).fault == "mask"


def test_a_permutation_of_split_axes_applied_twice():
    report = check_backward(
        lambda x: (x.reshape(2, 5, 3, 4).transpose(2, 0, 1, 3), x.shape),
        lambda dout, shape: dout.transpose(2, 0, 1, 3).reshape(shape),
        normal(2, 5, 12),
    )
    assert report.fault == "transpose"


@pytest.mark.parametrize("shape", [(1,) * 30 + (20,), (1,) * 62 + (4, 5), (2,) * 20])
def test_a_gradient_with_very_many_axes(shape):
    report = check_backward(lambda x: (2 * x, None), lambda d, _: np.ones(shape), normal(4, 5))
    assert report.fault == "shape"


@pytest.mark.parametrize(
    ("shape", "axes"), [((3,), (0, 2, 3)), ((1, 3, 1, 1), (0, 2, 3)), ((3, 1, 5), (0, 2))]
)
def test_the_axes_left_unsummed_are_named(shape, axes):
    def forward(b):
        return np.zeros((2, 3, 4, 5)) + b.reshape(3, 1, -1), None

    report = check_backward(forward, lambda dout, _: dout, normal(*shape))
    assert f"sum over axis {axes}" in report.findings[0].hint


@pytest.mark.parametrize("leak", [lambda x: 0.1 * x, np.expm1], ids=["leaky", "elu"])
def test_a_gate_that_tests_the_upstream_gradient(leak):
    def backward(dout, x):
        return dout * np.where(dout > 0, 1, np.exp(x) if leak is np.expm1 else 0.1)

    report = check_backward(lambda x: (np.where(x > 0, x, leak(x)), x), backward, normal(4, 5))
    assert report.fault == "mask"
    assert "sign of the upstream gradient" in report.findings[0].hint


@pytest.mark.parametrize(
    ("bug", "fault"), [(None, None), ("assigns", "overwrite"), ("no carry", "other")]
)
def test_a_weight_that_every_time_step_shares(bug, fault):
    def forward(x, Wx, Wh):
        states = [np.zeros(len(Wh))]
        for step in x:
            states.append(np.tanh(step @ Wx + states[-1] @ Wh))
        return np.array(states[1:]), (x, states[1:], Wh)

    def backward(dout, cache):
        (x, states, Wh), dWx, carry = cache, 0, 0
        for step, d, h in zip(x[::-1], dout[::-1], states[::-1]):
            da = (d + (bug != "no carry") * carry) * (1 - h**2)
            dWx = np.outer(step, da) + (bug != "assigns") * dWx
            carry = da @ Wh.T
        return dWx

    report = check_backward(forward, backward, (normal(4, 2), normal(2, 3), normal(3, 3)), "Wx")
    assert report.fault == fault


def test_an_inverse_that_is_not_transposed():
    report = check_backward(
        lambda a: (np.linalg.inv(a),) * 2, lambda d, inverse: -inverse @ d @ inverse, normal(3, 3)
    )
    assert report.fault == "transpose"


def log_softmax(x):
    p = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    return np.log(p), p


LOOKALIKES = {
    "softmax's sum in log-softmax": (log_softmax, lambda d, p: d - (d * p).sum(1, keepdims=True)),
    "a maximum of the upstream gradient": (lambda x: (x + x.sum(), None), lambda d, _: d + d.max()),
    "an index that stays at 0": (
        lambda w: (normal(5, 4) @ w, normal(5, 4)),
        lambda d, x: np.outer(x[0], d.sum(0)),
    ),
}


@pytest.mark.parametrize("mistake", LOOKALIKES)
def test_a_mistake_that_only_resembles_a_named_one(mistake):
    assert check_backward(*LOOKALIKES[mistake], normal(4, 6)).fault == "other"


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        (lambda x: (x[:, 3:5], None), lambda d, _: np.pad(d, ((0, 0), (0, 4)))),
        (lambda w: (normal(2, 4) @ w, normal(2, 4)), lambda d, x: x.T @ np.roll(d, 2, axis=1)),
    ],
    ids=["slice", "gates"],
)
def test_a_wrong_offset_is_neither_a_mask_nor_a_transpose(forward, backward):
    report = check_backward(forward, backward, normal(4, 6))
    assert report.fault == "other"
    assert "indices, offsets" in report.findings[0].hint


def test_the_size_of_a_window_is_recognised():
    report = check_backward(
        lambda x: (x.reshape(5, 4).mean(1), None), lambda d, _: d.repeat(4), normal(20)
    )
    assert "4 is the number of entries of x to an output" in report.findings[0].hint


def test_a_leaky_relu_that_takes_the_wrong_branch():
    def forward(x):
        return np.where(x > 0, x, 0.1 * x), x

    report = check_backward(forward, lambda dout, x: dout * np.where(x < 0, 1, 0.1), normal(4, 5))
    assert report.fault == "mask" and "0.1 or 1" in report.findings[0].hint
