"""Recurrent layers and cells against PyTorch's, against each other, and on mistakes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import nn
from chalkgrad.nn.recurrent import packing

KINDS = [("RNN", {}), ("RNN", {"nonlinearity": "relu"}), ("GRU", {}), ("LSTM", {})]
each_kind = pytest.mark.parametrize(("kind", "extra"), KINDS, ids=["tanh", "relu", "GRU", "LSTM"])


def noise(T, *shape, seed=0):
    return T.tensor(np.random.default_rng(seed).normal(size=shape), requires_grad=True)


def flat(result):
    return [x for part in result for x in flat(part)] if isinstance(result, tuple) else [result]


def results(T, kind, options, x_shape, state_shape, call=None):
    """Names, outputs, and the first and second derivatives with respect to everything."""
    layer = getattr(T.nn, kind)(3, 4, **options).double()
    for seed, parameter in enumerate(layer.parameters()):
        parameter.data = noise(T, *parameter.shape, seed=seed).detach() / 2
    x, parts = noise(T, *x_shape), 2 if "LSTM" in kind else 1
    state = [noise(T, *state_shape, seed=seed) for seed in range(parts)] if state_shape else []
    hx = tuple(state) if len(state) == 2 else state[0] if state else None
    outputs = flat(call(T, layer, x, hx) if call else layer(x, hx))
    loss = sum((y.sin() * noise(T, *y.shape)).sum() for y in outputs)
    inputs = [x, *state, *layer.parameters()]
    first = T.autograd.grad(loss, inputs, retain_graph=True)
    recorded = T.autograd.grad(loss, inputs, create_graph=True)
    second = T.autograd.grad(sum((g**2).sum() for g in recorded), inputs)
    numbers = [y.detach().numpy() for y in [*outputs, *first, *recorded, *second]]
    return (repr(layer), list(layer.state_dict())), numbers


def assert_same(torch, *case):
    (names, ours), (their_names, theirs) = results(cg, *case), results(torch, *case)
    assert names == their_names
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10, strict=True)


@each_kind
@pytest.mark.parametrize(
    ("options", "x_shape", "state_shape"),
    [
        ({}, (5, 2, 3), None),
        ({"bias": False}, (1, 1, 3), (1, 1, 4)),
        ({"num_layers": 2, "bidirectional": True, "batch_first": True}, (2, 3, 3), (4, 2, 4)),
        ({"num_layers": 2, "batch_first": True}, (2, 3), (2, 4)),
    ],
)
def test_layers_match_pytorch(torch, kind, extra, options, x_shape, state_shape):
    assert_same(torch, kind, options | extra, x_shape, state_shape)


@each_kind
@pytest.mark.parametrize(
    ("options", "x_shape", "state_shape"),
    [({}, (2, 3), (2, 4)), ({"bias": False}, (2, 3), None), ({}, (3,), (4,))],
)
def test_cells_match_pytorch(torch, kind, extra, options, x_shape, state_shape):
    assert_same(torch, f"{kind}Cell", options | extra, x_shape, state_shape)


@pytest.mark.parametrize(("kind", "lengths"), [("LSTM", [2, 4, 1]), ("GRU", [3, 3, 1])])
def test_packed_sequences_match_pytorch(torch, kind, lengths):
    def call(T, layer, x, state):
        tools = packing if T is cg else torch.nn.utils.rnn
        packed = tools.pack_padded_sequence(x, lengths, True, enforce_sorted=kind == "GRU")
        output, state = layer(packed, state)
        padded, found = tools.pad_packed_sequence(output, True, -1.0, total_length=5)
        assert found.tolist() == lengths
        return padded, output.data, state

    assert_same(torch, kind, {"num_layers": 2, "bidirectional": True}, (3, 4, 3), (4, 3, 4), call)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_a_packed_sequence_is_read_as_if_it_were_alone(lengths):
    layer = nn.GRU(2, 2, bidirectional=True).double()
    sequences = [noise(cg, n, 2, seed=seed) for seed, n in enumerate(lengths)]
    output, h = layer(packing.pack_sequence(sequences, enforce_sorted=False))
    padded, _ = packing.pad_packed_sequence(output)
    for i, sequence in enumerate(sequences):
        for found, alone in zip([padded[: len(sequence), i], h[:, i]], layer(sequence)):
            np.testing.assert_allclose(found.tolist(), alone.tolist(), atol=1e-12)


@each_kind
@pytest.mark.parametrize("batch", [0, 1, 3])
def test_long_sequences_match_pytorch(torch, kind, extra, batch):
    def run(T):
        layer, x = getattr(T.nn, kind)(2, 3, **extra).double(), noise(T, 70, batch, 2)
        for seed, parameter in enumerate(layer.parameters()):
            parameter.data = noise(T, *parameter.shape, seed=seed).detach() / 3
        loss = sum(y.sin().sum() for y in flat(layer(x)))
        return [g.numpy() for g in T.autograd.grad(loss, [x, *layer.parameters()])]

    for found, expected in zip(run(cg), run(torch), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10, strict=True)


@each_kind
@pytest.mark.parametrize("x_shape", [(5, 100, 3), (2, 300, 3)])
def test_a_sequence_that_goes_back_in_pieces(torch, kind, extra, x_shape):
    assert_same(torch, kind, extra, x_shape, (1, x_shape[1], 4))


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("recording", [False, True])
@pytest.mark.parametrize(("steps", "batch"), [(1, 1), (5, 1), (70, 1), (5, 3), (30, 3), (20, 600)])
def test_each_way_through_the_kernels_matches_pytorch(torch, kind, steps, batch, recording):
    def run(T):
        layer, x = getattr(T.nn, kind)(2, 8).double(), noise(T, steps, batch, 2)
        for seed, parameter in enumerate(layer.parameters()):
            parameter.data = noise(T, *parameter.shape, seed=seed).detach() / 3
        with T.set_grad_enabled(recording):
            h, c = noise(T, 1, batch, 8), noise(T, 1, batch, 8, seed=1)
            found = flat(layer(x, (h, c) if kind == "LSTM" else h))
        if recording:
            found += T.autograd.grad(sum(y.sin().sum() for y in found), [x, *layer.parameters()])
        return [y.detach().numpy() for y in found]

    for found, expected in zip(run(cg), run(torch), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10, strict=True)


def test_padding():
    sequences = [cg.tensor([1]), cg.tensor([2, 3])]
    assert packing.pad_sequence(sequences).view(-1).tolist() == [1, 2, 0, 3]
    assert packing.pad_sequence(sequences, True, 9, "left").tolist() == [[9, 1], [2, 3]]


def test_a_long_sequence_is_one_node_and_stays_finite_on_huge_inputs():
    layer = nn.LSTM(2, 3)
    output, _ = layer(cg.randn(500, 1, 2) * 1e4)
    assert len(cg.autograd.graph.history(output.node)) < 15
    with np.errstate(over="raise", invalid="raise"):
        output.sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.dtype == cg.float32 for p in layer.parameters())


def test_writing_to_the_output_leaves_the_state_alone():
    output, (h, _) = nn.LSTM(2, 3)(cg.ones(2, 1, 2))
    before = h.tolist()
    output.zero_()
    assert h.tolist() == before


def test_dropout_acts_between_layers_in_training_only():
    layer, a, b = nn.RNN(2, 3, 2, dropout=1.0), cg.randn(4, 1, 2), cg.randn(4, 1, 2)
    assert layer(a)[0].tolist() == layer(b)[0].tolist()  # the top layer is fed only zeros
    assert layer(a)[0].any()
    layer.eval()
    assert layer(a)[0].tolist() != layer(b)[0].tolist()


def test_initial_weights_fill_pytorch_s_range():
    for parameter in nn.LSTM(10, 100).parameters():
        assert 0.09 < parameter.abs().max() <= 0.1


def test_a_state_carried_over_without_detach_is_caught():
    layer, x = nn.GRU(1, 2), cg.ones(3, 1, 1)
    output, h = layer(x)
    output.sum().backward()
    with pytest.raises(cg.GradientError, match="detach"):
        layer(x, h)[0].sum().backward()


X = cg.ones(5, 2, 3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.LSTM(4, 8)(X), r"takes \(steps, batch, 4\), but got X \(5, 2, 3\)"),
        (lambda: nn.LSTM(1, 8)(cg.ones(5, 2)), "unsqueeze"),
        (lambda: nn.LSTM(3, 8)(X.long()), "Embedding"),
        (lambda: nn.LSTM(3, 8)(X.double()), r"\.to\(float32\)"),
        (lambda: nn.LSTM(3, 8)(X[:0]), "no steps"),
        (lambda: nn.LSTM(3, 8)(X, cg.ones(1, 2, 8)), r"\(h, c\)"),
        (lambda: nn.GRU(3, 8)(X, cg.ones(1, 5, 8)), r"\(1, 2, 8\).*batch_first=False"),
        (lambda: nn.GRU(3, 8)(X[0], cg.ones(1, 1, 8)), "no batch dimension"),
        (lambda: nn.GRU(3, 3)(nn.GRU(3, 3)(X)), "not a tuple"),
        (lambda: nn.GRUCell(3, 8)(X), r"takes \(batch, 3\)"),
        (lambda: nn.GRUCell(3, 8)(X[0], cg.ones(1, 8)), r"\(2, 8\)"),
        (lambda: nn.RNN(3, 8, nonlinearity="sigmoid"), "'tanh' or 'relu'"),
        (lambda: nn.LSTM(3, 8, proj_size=2), "not supported"),
        (lambda: packing.pack_padded_sequence(X, [2, 3]), "enforce_sorted=False"),
        (lambda: packing.pack_padded_sequence(X, [6, 1]), "from 1 to 5"),
    ],
)
def test_mistakes_name_their_mend(mistake, message):
    with pytest.raises(cg.ChalkgradError, match=message):
        mistake()


def test_the_names_of_the_flat_weights(torch):
    ours, theirs = (T.nn.GRU(2, 3, 2, False, bidirectional=True) for T in (cg, torch))
    assert ours._flat_weights_names == theirs._flat_weights_names
