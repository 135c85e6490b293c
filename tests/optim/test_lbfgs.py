"""L-BFGS tries the points that PyTorch's does, with and without a line search."""

import numpy as np
import pytest

import chalkgrad as cg


def rosenbrock(T, start, **settings):
    """An optimizer, a function that takes a step, and the list of points that it has tried."""
    x, y = (T.tensor(part, requires_grad=True) for part in start)
    optimizer, tried = T.optim.LBFGS([x, y, T.zeros(1).double().requires_grad_()], **settings), []

    def closure():
        optimizer.zero_grad()
        tried.append(x.tolist() + y.tolist())
        loss = ((1 - x) ** 2 + 10 * (y - x**2) ** 2).sum()
        loss.backward()
        return loss

    return optimizer, lambda: optimizer.step(closure), tried


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("search", [None, "strong_wolfe"])
@pytest.mark.parametrize(
    "settings",
    [{"max_iter": 8}, {"lr": 0.01, "max_iter": 4}, {"lr": 0.8, "history_size": 2, "max_eval": 5}],
)
def test_the_same_points(torch, seed, search, settings):
    paths = []
    for T in (cg, torch):
        start = np.random.default_rng(seed).normal(size=(2, 2))
        _, step, tried = rosenbrock(T, start, line_search_fn=search, **settings)
        step(), step()
        paths.append(np.array(tried))
    np.testing.assert_allclose(*paths, rtol=1e-6, strict=True)


def test_it_goes_on_from_a_checkpoint(tmp_path):
    optimizer, step, tried = rosenbrock(cg, np.ones((2, 2)) / 2, max_iter=3)
    step()
    cg.save(optimizer.state_dict(), tmp_path / "state")
    weights = [p.numpy(force=True).copy() for p in optimizer.param_groups[0]["params"][:2]]
    resumed, resumed_step, resumed_tried = rosenbrock(cg, weights, max_iter=3)
    resumed.load_state_dict(cg.load(tmp_path / "state"))
    step(), resumed_step()
    assert resumed_tried == tried[3:]


def test_a_missing_closure_is_explained():
    with pytest.raises(cg.InputError, match=r"step\(closure\)"):
        cg.optim.LBFGS([cg.ones(1, requires_grad=True)]).step()
