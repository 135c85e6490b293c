"""Per-sample gradients equal those of each sample run alone, in one pass where that is sound."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import nn

F = nn.functional
N = 4


class Net(nn.Module):
    def __init__(self, forward, **members):
        super().__init__()
        self.run = forward
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.run(self, x)


def weights(*shape):
    return nn.Parameter(cg.randn(*shape))


def classifier(features, *layers):
    return nn.Sequential(*layers, nn.Tanh(), nn.Flatten(), nn.Linear(features, 3))


def twice():
    layer = nn.Linear(3, 3)
    return nn.Sequential(layer, nn.PReLU(3), layer)


def language_model(batch_first):
    def forward(m, tokens):
        x = m.tokens(tokens) + m.places(cg.arange(tokens.shape[1]))
        x = m.block(x) if batch_first else m.block(x.transpose(0, 1)).transpose(0, 1)
        return F.linear(x[:, -1], m.tokens.weight)

    block = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=batch_first)
    return Net(forward, tokens=nn.Embedding(3, 4, 0), places=nn.Embedding(6, 4), block=block)


def cross_attention():
    layer = nn.MultiheadAttention(3, 1, batch_first=True)
    return Net(lambda m, x: m.layer(x[:, :1], x, x)[0][:, 0], layer=layer)


# name: (model, shape of one sample). Sizes equal to N tempt the batch axis to be mistaken.
BATCHED = {
    "mlp": (lambda: nn.MLP([5, N, 3]), (5,)),
    "no bias": (lambda: nn.MLP([5, N, 3], bias=False), (5,)),
    "used twice": (twice, (3,)),
    "sequence": (lambda: classifier(2 * N, nn.Linear(3, 2), nn.LayerNorm(2)), (N, 3)),
    "conv2d": (lambda: classifier(16, nn.Conv2d(2, 4, 3, 2, 1, groups=2)), (2, 4, 4)),
    "conv1d": (lambda: classifier(8, nn.Conv1d(2, 4, 2), nn.GroupNorm(2, 4)), (2, 3)),
    "transposed": (lambda: classifier(48, nn.ConvTranspose2d(2, 3, 2, 2)), (2, 2, 2)),
    "batch norm": (lambda: classifier(8, nn.Conv2d(1, 2, 1), nn.BatchNorm2d(2)).eval(), (1, 2, 2)),
    "bare": (
        lambda: Net(lambda m, x: x @ m.w * m.s - m.b, w=weights(2, 3), s=weights(()), b=weights(3)),
        (2,),
    ),
    "folded": (
        lambda: Net(lambda m, x: m.f(x.reshape(-1, 2)).reshape(-1, 3), f=nn.Linear(2, 1)),
        (3, 2),
    ),
    "unused": (lambda: Net(lambda m, x: m.f(x), f=nn.Linear(2, 3), g=nn.Linear(1, 1)), (2,)),
    "tokens": (lambda: language_model(True), (N,)),
    "tokens, length first": (lambda: language_model(False), (N,)),
    "tokens, pooled": (lambda: classifier(2 * N, nn.Embedding(3, 2)), (N,)),
    "cross attention": (cross_attention, (N, 3)),
}
LOOPED = {
    "recurrent": (
        lambda: Net(lambda m, x: m.f(x)[0][:, -1], f=nn.GRU(2, 3, batch_first=True)),
        (N, 2),
    ),
    "transformed weight": (lambda: Net(lambda m, x: x @ m.w.exp(), w=weights(N, 3)), (N,)),
    "squared weight": (lambda: Net(lambda m, x: x @ (m.w * m.w), w=weights(N, 3)), (N,)),
    "interleaved": (
        lambda: Net(lambda m, x: m.f(x.T.reshape(-1, 1)).reshape(3, -1).T, f=nn.Linear(1, 1)),
        (3,),
    ),
}


def assert_each_is_its_own(model, loss_fn, x, y):
    """Compare with the definition, and return how often the model ran."""
    calls = []
    with model.register_forward_hook(lambda *_: calls.append(1)):
        found = nn.per_sample_grads(model, loss_fn, x, y)
    assert list(found) == [name for name, p in model.named_parameters() if p.requires_grad]
    assert all(p.grad is None for p in model.parameters())
    for i in range(len(x)):
        model.zero_grad()
        loss_fn(model(x[i : i + 1]), y[i : i + 1]).sum().backward()
        for name, gradients in found.items():
            p = model.get_parameter(name)
            expected = np.zeros(p.shape) if p.grad is None else p.grad.numpy()
            np.testing.assert_allclose(gradients[i].numpy(), expected, atol=1e-10, strict=True)
    return len(calls)


@pytest.mark.parametrize("name", BATCHED | LOOPED)
def test_models(name):
    cg.manual_seed(0)
    build, shape = (BATCHED | LOOPED)[name]
    x = cg.randint(3, (N, *shape)) if "tokens" in name else cg.randn(N, *shape).double()
    runs = assert_each_is_its_own(build().double(), F.cross_entropy, x, cg.randint(3, (N,)))
    assert (runs < N) == (name in BATCHED)


@pytest.mark.parametrize(
    "loss_fn",
    [
        nn.CrossEntropyLoss(reduction="sum"),
        nn.CrossEntropyLoss(reduction="none"),
        nn.CrossEntropyLoss(cg.tensor([1.0, 5.0, 0.2])),
        nn.MultiMarginLoss(),
        lambda out, y: F.mse_loss(out, F.one_hot(y, 3).double()),
        lambda out, y: F.mse_loss(out[:, 0], y.double()).sqrt(),
        lambda out, y: (out**2).sum() + F.cross_entropy(out, y),
    ],
)
def test_losses(loss_fn):
    x, y = cg.randn(N, 2).double(), cg.tensor([0, 1, 2, 1])
    assert assert_each_is_its_own(nn.MLP([2, 4, 3]).double(), loss_fn, x, y) < N


def test_a_penalty_on_the_weights_and_a_frozen_layer():
    model = nn.MLP([2, 4, 3]).double()
    model[0].requires_grad_(False)

    def loss_fn(out, y):
        return F.cross_entropy(out, y) + model[2].weight.norm()

    assert_each_is_its_own(model, loss_fn, cg.randn(N, 2).double(), cg.randint(3, (N,)))


def test_an_output_whose_first_axis_only_looks_like_the_batch():
    model = Net(lambda m, x: m.f(x.transpose(0, 1)), f=nn.Linear(2, 1)).double()
    x, y = cg.randn(N, N, 2).double(), cg.randn(N, N, 1).double()
    assert_each_is_its_own(model, lambda out, y: F.mse_loss(out.transpose(0, 1), y), x, y)


@given(st.integers(1, 6), st.lists(st.integers(1, 6), min_size=2, max_size=4))
def test_the_mean_is_the_batch_gradient(n, sizes):
    cg.manual_seed(n)
    model, x, y = nn.MLP(sizes), cg.randn(n, sizes[0]), cg.randn(n, sizes[-1])
    with cg.no_grad():
        found = nn.per_sample_grads(model, F.mse_loss, x, y)
    F.mse_loss(model(x), y).backward()
    for name, p in model.named_parameters():
        np.testing.assert_allclose(found[name].mean(0).numpy(), p.grad.numpy(), atol=1e-5)


def test_dropout_draws_the_masks_of_a_plain_pass():
    model = nn.Sequential(nn.Linear(3, 8), nn.Dropout(), nn.Linear(8, 2))
    x, y = cg.randn(N, 3), cg.randint(2, (N,))
    cg.manual_seed(1)
    found = nn.per_sample_grads(model, F.cross_entropy, x, y)
    cg.manual_seed(1)
    F.cross_entropy(model(x), y).backward()
    assert cg.allclose(found["0.weight"].mean(0), model[0].weight.grad, atol=1e-6)


def test_batch_norm_in_training_is_refused_before_it_changes():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    with pytest.raises(cg.GradientError, match=r"interact in 1.*BatchNorm.*eval\(\)"):
        nn.per_sample_grads(model, F.cross_entropy, cg.randn(N, 2), cg.randint(3, (N,)))
    assert model[1].num_batches_tracked == 0


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.f(x - x.mean(0)),
        lambda m, x: m.f(x).softmax(0),
        lambda m, x: m.f(x).cumsum(0),
        lambda m, x: m.f(x - x.mean(0)).relu(),
        lambda m, x: m.f(x / x.norm()),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_other_interactions_are_refused(forward, seed):
    cg.manual_seed(seed)
    model, x, y = Net(forward, f=nn.Linear(2, 8)), cg.randn(N, 2), cg.randint(3, (N,))
    with pytest.raises(cg.GradientError, match="interact"):
        nn.per_sample_grads(model, F.cross_entropy, x, y)


def test_a_batch_whose_halves_differ():
    with pytest.raises(cg.ShapeError, match="one row for each sample"):
        nn.per_sample_grads(nn.Linear(2, 1), F.mse_loss, cg.ones(3, 2), cg.ones(4, 1))


def test_a_model_that_insists_on_the_size_of_its_batch():
    model = Net(lambda m, x: m.f(x.view(N, 2)), f=nn.Linear(2, 3))
    x, y = cg.randn(N, 2), cg.randint(3, (N,))
    found = nn.per_sample_grads(model, F.cross_entropy, x, y)
    errors = model(x).softmax(1) - F.one_hot(y, 3)
    assert cg.allclose(found["f.weight"], errors[:, :, None] * x[:, None], atol=1e-6)


def test_an_interaction_that_makes_a_nan_of_one_sample_is_refused():
    model = Net(lambda m, x: m.f((x - x.mean(0)) / (x.std(0) + 1e-5)), f=nn.Linear(2, 3))
    with pytest.raises(cg.GradientError, match="interact"):
        nn.per_sample_grads(model, F.cross_entropy, cg.randn(N, 2), cg.randint(3, (N,)))


@pytest.mark.parametrize("mixer", [nn.Softmax(0), nn.LogSoftmax(0), nn.LayerNorm((N, 3))], ids=repr)
def test_our_own_layers_can_interact_too(mixer):
    model = nn.Sequential(nn.Linear(2, 3), mixer)
    with pytest.raises(cg.GradientError, match="interact"):
        nn.per_sample_grads(model, F.cross_entropy, cg.randn(N, 2), cg.randint(3, (N,)))


def test_a_hook_sees_whole_batches_and_the_real_one_last():
    model, x, seen = nn.MLP([2, 4, 3]), cg.randn(N, 2), []
    model[0].register_forward_pre_hook(lambda layer, inputs: seen.append(inputs[0]))
    nn.per_sample_grads(model, F.cross_entropy, x, cg.randint(3, (N,)))
    assert [len(batch) for batch in seen] == [N, N] and seen[-1] is x
