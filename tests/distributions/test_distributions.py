"""Values and gradients against PyTorch's, and draws against their own mean and variance."""

import numpy as np
import pytest

import chalkgrad as cg

D = cg.distributions
CASES = {  # how to make it from a (2, 3) parameter, and values to score
    "normal": (lambda D, a: D.Normal(a, a[0].exp()), [[[0.5]], [[-1.0]]]),
    "uniform": (lambda D, a: D.Uniform(-a.exp(), 2.0), [0.0, 1.0, 1.5]),
    "coin": (lambda D, a: D.Bernoulli(a.sigmoid()), [1.0, 0.0, 1.0]),
    "coin-logits": (lambda D, a: D.Bernoulli(logits=a), [1.0, 0.0, 1.0]),
    "categorical": (lambda D, a: D.Categorical(a.exp()), [[0.0], [2.0]]),
    "categorical-logits": (lambda D, a: D.Categorical(logits=a), 1.0),
    "masked": (lambda D, a: D.Categorical(logits=a.masked_fill(a == a.min(), -np.inf)), [0.0, 0.0]),
    "multinomial": (lambda D, a: D.Multinomial(4, a.exp()), [3.0, 0.0, 1.0]),
    "binomial": (lambda D, a: D.Binomial(5, logits=a), [5.0, 0.0, 2.0]),
    "poisson": (lambda D, a: D.Poisson(a.exp()), [3.0, 0.0, 1.0]),
    "independent": (lambda D, a: D.Independent(D.Normal(a, 2.0), 1), [0.0, 1.0, 2.0]),
}
A = np.random.default_rng(0).normal(size=(2, 3))


@pytest.mark.parametrize("name", CASES)
def test_like_pytorch(torch, name):
    def run(T):
        (make, values), a = CASES[name], T.tensor(A, requires_grad=True)
        p = make(T.distributions, a)
        results = [p.log_prob(T.tensor(values, dtype=T.float64))]
        if name not in ("binomial", "poisson"):
            results.append(p.entropy())
        if name.startswith(("normal", "coin", "categorical", "independent")):
            results.append(T.distributions.kl_divergence(p, make(T.distributions, a * 2)))
        grads = [
            T.autograd.grad(x.sum(), a, retain_graph=True, materialize_grads=True)[0]
            for x in results
            if x.requires_grad
        ]
        return [x.numpy(force=True) for x in [*results, *grads, p.sample((4, 5)) * 0]]

    # PyTorch works out a multinomial's entropy partly in single precision.
    tolerance = 1e-6 if name == "multinomial" else 1e-10
    for ours, theirs in zip(run(cg), run(torch), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_draws_follow_the_distribution(name):
    cg.manual_seed(0)
    p = CASES[name][0](D, cg.tensor(A, requires_grad=True))
    draws = p.sample((20_000,))
    assert not draws.requires_grad
    if isinstance(p, D.Categorical):
        assert cg.allclose(cg.nn.functional.one_hot(draws, 3).double().mean(0), p.probs, atol=0.02)
    else:
        assert ((draws.mean(0) - p.mean).abs() < 0.03 * p.stddev).all()
        assert cg.allclose(draws.var(0), p.variance, rtol=0.05)


def test_rsample_has_a_gradient():
    loc, scale = cg.tensor(1.0, requires_grad=True), cg.tensor(2.0, requires_grad=True)
    draw = D.Normal(loc, scale).rsample()
    draw.backward()
    assert loc.grad == 1 and cg.allclose(scale.grad, (draw - 1) / 2)


def test_a_first_look_under_no_grad_loses_no_gradient():
    policy = D.Categorical(cg.tensor([0.5, 0.5], requires_grad=True))
    with cg.no_grad():
        policy.entropy()
    assert policy.log_prob(policy.sample()).requires_grad


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: D.Categorical(cg.tensor([-1.0, 2.0])),
        lambda: D.Categorical(cg.ones(2)).log_prob(cg.tensor(-1)),
        lambda: D.Categorical(),
        lambda: D.Normal(0.0, -1.0),
        lambda: D.Bernoulli(1.5),
        lambda: D.Bernoulli(0.5).log_prob(cg.tensor(0.3)),
        lambda: D.Uniform(1.0, 0.0),
    ],
)
def test_bad_values_are_refused(mistake):
    with pytest.raises(cg.InputError):
        mistake()
