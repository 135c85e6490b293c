"""The backward pass: what it stores, what it frees, and when it refuses."""

import gc
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import chalkgrad as cg


def leaf(*shape):
    return cg.full(shape, 0.5, dtype=cg.float64, requires_grad=True)


def test_a_long_chain_goes_forward_back_and_away_without_recursion():
    x = y = leaf()
    for _ in range(1_000_000):
        y = y + 1.0
    y.backward()
    del y
    assert x.grad == 1


def test_a_graph_holds_no_reference_cycle():
    gc.collect()
    gc.disable()
    try:
        x = leaf(40, 40)
        y = x.exp()
        y[0] = y[1] * 2
        y.register_hook(lambda gradient: gradient)
        (slope,) = cg.autograd.grad(y.T.tanh().sum(), x, create_graph=True)
        slope.sum().backward()
        del x, y, slope
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("retain", [False, True])
def test_large_arrays_go_unless_the_graph_is_retained(retain):
    hidden = leaf(50, 50).exp()
    array, loss = weakref.ref(hidden.array), hidden[0, :3].sum()
    del hidden
    assert array() is not None
    loss.backward(retain_graph=retain)
    assert (array() is not None) == retain


def test_the_graph_keeps_no_large_array_that_no_rule_reads():
    hidden = leaf(50, 50) + 1
    array, loss = weakref.ref(hidden.array), hidden.relu().sum()
    del hidden
    assert array() is None and loss.requires_grad


def test_small_intermediates_keep_their_gradient_and_large_ones_on_request():
    small, large, asked = leaf(3) * 2, leaf(2000) * 2, leaf(2000) * 2
    asked.retain_grad()
    (3 * small.sum() + large.sum() + 4 * asked.sum()).backward()
    assert small.grad.tolist() == [3, 3, 3] and large.grad is None and asked.grad.mean() == 4


def test_many_slices_share_one_gradient_array():
    x = leaf(300, 2000)
    loss = sum(row.sum() for row in x)
    tracemalloc.start()
    loss.backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * x.numel() * 8 and x.grad.mean() == 1


SECOND_PASSES = {
    "add": lambda x: (x + 1).sum(),
    "sub-neg": lambda x: (-x - x).sum(),
    "mean-reshape": lambda x: x.reshape(-1).mean(),
    "times-number": lambda x: (x * 2).sum(),
    "square": lambda x: (x * x).sum(),
    "exp": lambda x: x.exp().sum(),
    "relu": lambda x: x.relu().sum(),
    "pick": lambda x: x.reshape(-1)[[0, 0]].sum(),
    "slice": lambda x: x[None].sum(),
}


@pytest.mark.parametrize("shape", [(), (3,), (2000,)])
@pytest.mark.parametrize("name", SECOND_PASSES)
def test_a_second_backward_raises_where_pytorchs_does(torch, name, shape):
    def outcome(T):
        x = T.ones(shape, requires_grad=True)
        loss = SECOND_PASSES[name](x)
        loss.backward()
        try:
            loss.backward()
        except RuntimeError:
            return "raised"
        return x.grad.tolist()

    assert outcome(cg) == outcome(torch)


def test_a_forgotten_detach_is_named():
    w, state = leaf(), cg.tensor(1.0)
    with pytest.raises(cg.GradientError, match=r"\.detach\(\)"):
        for _ in range(2):
            state = (w * state).tanh()
            state.backward()


def test_grad_goes_only_towards_its_inputs():
    a, b = leaf(), leaf()
    side = b.exp()
    side.register_hook(lambda gradient: pytest.fail("went down the other branch"))
    assert cg.autograd.grad(a * side, a)[0] == np.exp(0.5)
    assert a.grad is None


def test_grad_to_the_fifth_order():
    x = leaf()
    y = x.sin()
    for _ in range(5):
        (y,) = cg.autograd.grad(y, x, create_graph=True)
    assert y.item() == pytest.approx(np.cos(0.5))


def test_unused_inputs():
    a, b = leaf(), leaf(2)
    with pytest.raises(cg.GradientError, match=r"do not depend on b \(2,\)"):
        cg.autograd.grad(a * 2, [a, b])
    assert cg.autograd.grad(a * 2, [a, b], allow_unused=True)[1] is None


def test_backward_can_record_and_can_be_told_its_inputs():
    a, b = leaf(), leaf()
    (a**3 * b).backward(create_graph=True, inputs=[a])
    assert b.grad is None
    assert cg.autograd.grad(a.grad, a)[0] == 6 * 0.5 * 0.5


def test_hooks_see_the_whole_gradient_and_may_replace_it():
    x, seen = leaf(), []
    h = x * 2
    h.register_hook(lambda gradient: seen.append(gradient.item()))
    doubling = h.register_hook(lambda gradient: gradient * 2)
    (h + h).backward(retain_graph=True)
    assert seen == [2] and x.grad == 8
    doubling.remove()
    (h + h).backward()
    assert x.grad == 12


def test_freezing_follows_the_forward_pass():
    frozen, thawed = leaf(), leaf().requires_grad_(False)
    kept = leaf()
    loss = frozen * thawed * kept
    frozen.requires_grad, thawed.requires_grad = False, True
    loss.backward()
    assert frozen.grad is None and thawed.grad is None and kept.grad == 0.25


def test_no_grad_is_per_thread_and_works_as_a_decorator():
    x, seen = leaf(), []
    with cg.no_grad():
        other = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        other.start()
        other.join()
        seen.append((x * 2).requires_grad)
        seen.append(cg.enable_grad()(lambda: x * 2)().requires_grad)
    seen.append(cg.no_grad(lambda: x * 2)().requires_grad)
    assert seen == [True, False, True, False]


def test_a_decorated_generator_does_not_switch_its_caller():
    @cg.no_grad()
    def modes():
        yield cg.is_grad_enabled()
        yield cg.is_grad_enabled()

    assert [(inside, cg.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2


@pytest.mark.parametrize("size", [3, 3000])
def test_a_closed_gate_blocks_an_infinite_gradient(size):
    x = cg.full((size,), -1.0, requires_grad=True)
    with np.errstate(divide="ignore"):
        x.relu().sqrt().sum().backward()
    assert x.grad.abs().sum() == 0


def test_prod_has_the_right_gradients_at_zeros():
    x = cg.tensor([2.0, 0.0, 3.0, 0.0])
    assert cg.autograd.functional.jacobian(cg.prod, x[:3]).tolist() == [0, 6, 0]
    assert cg.autograd.functional.hessian(cg.prod, x)[1].tolist() == [0, 0, 0, 6]


def test_the_second_derivative_of_max_pooling_is_zero():
    x = cg.rand(1, 1, 2, 2, requires_grad=True)
    (slope,) = cg.autograd.grad(cg.nn.functional.max_pool2d(x, 2).sum(), x, create_graph=True)
    assert not cg.autograd.grad(slope.sum(), x)[0].any()


def test_a_forgotten_create_graph_is_named():
    x = leaf()
    (slope,) = cg.autograd.grad(x**3, x)
    with pytest.raises(cg.GradientError, match="create_graph=True"):
        slope.backward()


@pytest.mark.parametrize(
    ("entries", "others"),
    [([2, 3, 4], [12, 8, 6]), ([2, 0, 4], [0, 8, 0]), ([2.0**-100, 2.0**-100], [2.0**-100] * 2)],
    ids=["plain", "a zero", "a product that underflows"],
)
def test_a_product_s_gradient_is_the_product_of_the_other_entries(entries, others):
    x = cg.tensor(entries, dtype=cg.float32, requires_grad=True)
    x.prod().backward()
    assert x.grad.tolist() == others
