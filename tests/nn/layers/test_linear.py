"""The lectures' facts: one neuron draws one line, and a hidden layer can do more."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, optim

X = cg.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
AND, XOR = cg.tensor([[0.0], [0], [0], [1]]), cg.tensor([[0.0], [1], [1], [0]])


def after_training(model, y):
    """How many of the four points the model gets right, and its loss."""
    optimizer = optim.Adam(model.parameters(), lr=0.05)
    for _ in range(300):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(X), y)
        loss.backward()
        optimizer.step()
    return ((model(X) > 0.5) == y).sum().item(), loss.item()


@pytest.mark.parametrize("seed", range(3))
def test_a_perceptron_learns_and_but_only_an_mlp_learns_xor(seed):
    cg.manual_seed(seed)
    assert after_training(nn.Perceptron(2), AND)[0] == 4
    right, loss = after_training(nn.Perceptron(2), XOR)
    assert right < 4 and loss == pytest.approx(0.25, abs=0.01)  # it answers 1/2 everywhere
    right, loss = after_training(nn.MLP([2, 4, 1]), XOR)
    assert right == 4 and loss < 1e-3


@pytest.mark.parametrize(
    ("activation", "expected"), [("identity", -1), ("relu", 0), ("Sigmoid", 0.268941)]
)
def test_a_perceptron_is_a_weighted_sum_through_an_activation(activation, expected):
    neuron = nn.Perceptron(2, activation)
    neuron.load_state_dict({"weight": cg.tensor([[2.0, -3.0]]), "bias": cg.tensor([3.0])})
    assert neuron(cg.tensor([1.0, 2.0])).item() == pytest.approx(expected, abs=1e-6)


def test_an_mlp_has_no_activation_after_its_last_layer():
    assert [type(m) for m in nn.MLP([2, 3, 1], "relu")] == [nn.Linear, nn.ReLU, nn.Linear]


@pytest.mark.parametrize("shape", [(0, 3), (2, 0, 3)])
def test_an_empty_batch(shape):
    layer = nn.Linear(3, 2)
    out = layer(cg.ones(shape))
    out.sum().backward()
    assert out.shape == (*shape[:-1], 2) and not layer.weight.grad.any()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_token_s_row_gets_the_gradient_of_each_use(width):
    layer, tokens = nn.Embedding(3, width), cg.tensor([2, 0, 2])
    upstream = np.arange(3 * width, dtype=np.float32).reshape(width, 3).T
    upstream[1, 0] = np.inf  # it must not spill into its neighbour
    layer(tokens).T.backward(cg.tensor(upstream.T))
    expected = [upstream[1], np.zeros(width), upstream[0] + upstream[2]]
    np.testing.assert_array_equal(layer.weight.grad.numpy(), expected)


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8])
def test_a_bigram_model_s_first_gradient_comes_from_the_counts(dtype):
    firsts, seconds = np.random.default_rng(0).integers(3, size=(2, 50))
    table, counts = cg.zeros(3, 3, requires_grad=True), np.zeros((3, 3))
    np.add.at(counts, (firsts, seconds), 1)
    scores = nn.functional.embedding(cg.tensor(firsts.astype(dtype)), table)
    nn.functional.cross_entropy(scores, cg.tensor(seconds), reduction="sum").backward()
    expected = counts.mean(1, keepdims=True) - counts
    np.testing.assert_allclose(table.grad.numpy(), expected, atol=1e-5)
