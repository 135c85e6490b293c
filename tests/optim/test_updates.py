"""Each optimizer against PyTorch's: its steps, and its state in both directions."""

import copy
import pickle

import numpy as np
import pytest

import chalkgrad as cg

SETTINGS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.05, "momentum": 0.8, "nesterov": True}),
    ("SGD", {"momentum": 0.8, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.5, 0.6), "amsgrad": True, "weight_decay": 0.1, "eps": 0.01}),
    ("Adam", {"betas": (0.0, 0.0), "maximize": True}),
    ("Adam", {"betas": (1e-310, 1e-310)}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3, "amsgrad": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "momentum": 0.7, "centered": True, "weight_decay": 0.1}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, "weight_decay": 0.1}),
    ("Adadelta", {}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "weight_decay": 0.1, "maximize": True}),
]
each_setting = pytest.mark.parametrize(("name", "settings"), SETTINGS, ids=str)


def build(T, name, settings, dtype=np.float64):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape).astype(dtype) for shape in [(3, 2), (), (3,)]]
    w, b, late = params = [T.tensor(array, requires_grad=True) for array in arrays]
    groups = [{"params": [w, b]}, {"params": late, "lr": 0.02}]
    return params, getattr(T.optim, name)(groups, **settings)


def train(params, optimizer, steps):
    w, b, late = params
    for step in steps:
        optimizer.zero_grad()
        loss = ((w.T @ w + b + step).sin()).sum()
        (loss + (late**2).sum() if step % 3 == 2 else loss).backward()
        optimizer.step()
    return np.concatenate([p.detach().numpy().ravel() for p in params])


def converted(T, saved):
    state = {
        number: {key: T.tensor(value.numpy()) for key, value in entries.items()}
        for number, entries in saved["state"].items()
    }
    return saved | {"state": state}


@each_setting
def test_twenty_steps_and_the_state_match_pytorch(torch, name, settings):
    ours, theirs = build(cg, name, settings), build(torch, name, settings)
    np.testing.assert_allclose(train(*ours, range(20)), train(*theirs, range(20)), rtol=1e-11)
    saved, expected = ours[1].state_dict(), theirs[1].state_dict()
    assert saved["param_groups"] == expected["param_groups"]
    assert saved["state"].keys() == expected["state"].keys()
    for number, entries in expected["state"].items():
        assert saved["state"][number].keys() == entries.keys()
        for key, value in entries.items():
            found = saved["state"][number][key].numpy()
            np.testing.assert_allclose(found, value.numpy(), rtol=1e-10, strict=True)


@each_setting
def test_each_engine_goes_on_from_the_other_s_state(torch, name, settings):
    expected = train(*build(torch, name, settings), range(8))
    for first, second in [(cg, torch), (torch, cg)]:
        params, optimizer = build(first, name, settings)
        train(params, optimizer, range(4))
        heirs, heir = build(second, name, {})
        for new, old in zip(heirs, params):
            new.data = second.tensor(old.detach().numpy())
        heir.load_state_dict(converted(second, optimizer.state_dict()))
        np.testing.assert_allclose(train(heirs, heir, range(4, 8)), expected, rtol=1e-11)


@each_setting
def test_numpy_settings_leave_float32_alone(name, settings):
    params, optimizer = build(cg, name, settings, np.float32)
    for group in optimizer.param_groups:
        group.update({k: np.float64(v) for k, v in group.items() if type(v) is float})
    train(params, optimizer, range(3))
    kept = [value for state in optimizer.state.values() for value in state.values()]
    assert {x.dtype for x in params + kept} == {cg.float32}


@each_setting
def test_a_step_changes_no_gradient_and_no_copied_state_dict(name, settings):
    params, optimizer = build(cg, name, settings)
    train(params, optimizer, range(3))
    saved, gradients = copy.deepcopy(optimizer.state_dict()), [p.grad.tolist() for p in params]
    before = repr(saved)
    optimizer.step()
    assert [p.grad.tolist() for p in params] == gradients
    optimizer.zero_grad(set_to_none=False)
    assert repr(saved) == before


def test_momentum_by_hand():
    w = cg.tensor(1.0, requires_grad=True)
    optimizer = cg.optim.SGD([w], lr=0.25, momentum=0.5)
    path = []
    for _ in range(3):
        optimizer.zero_grad(set_to_none=False)
        w.backward()  # the gradient is 1, so the velocity is 1, 1.5, 1.75
        optimizer.step()
        path.append(w.item())
    assert path == [0.75, 0.375, -0.0625]


def test_adam_s_first_step_is_lr_whatever_the_gradient_s_size():
    w = cg.zeros(3, requires_grad=True)
    (w * cg.tensor([1e-3, -1.0, 1e6])).sum().backward()
    cg.optim.Adam([w], lr=0.5).step()
    np.testing.assert_allclose(w.tolist(), [-0.5, 0.5, -0.5], rtol=1e-4)


def test_a_graph_built_before_a_step_keeps_the_old_weights():
    w = cg.tensor([3.0], requires_grad=True)
    earlier, view = (w * w).sum(), w.detach()
    w.grad = cg.ones(1)
    optimizer = cg.optim.SGD([w], lr=1)
    optimizer.step()
    optimizer.zero_grad()
    earlier.backward()
    assert (w.grad.item(), view.item()) == (6, 2)


def test_a_closure_runs_with_gradients_on():
    w = cg.tensor(2.0, requires_grad=True)

    def closure():
        loss = w**2
        loss.backward()
        return loss

    with cg.no_grad():
        assert cg.optim.SGD([w], lr=0.25).step(closure).item() == 4
    assert w.item() == 1


def test_a_subclass_written_as_in_pytorch():
    class Halving(cg.optim.Optimizer):
        @cg.no_grad()
        def step(self):
            for group in self.param_groups:
                for p in group["params"]:
                    self.state[p]["rate"] = self.state[p].get("rate", 2 * group["lr"]) / 2
                    p.add_(p.grad, alpha=-self.state[p]["rate"])

    w = cg.tensor(0.0, requires_grad=True)
    optimizer = Halving([w], {"lr": 1.0})
    w.backward()
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    optimizer.step()
    assert w.item() == -1.5


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_trains_its_own_parameters(twin):
    original = build(cg, "Adam", {})
    train(*original, range(3))
    copied = twin(original)
    np.testing.assert_array_equal(train(*copied, range(3)), train(*original, range(3)))


def test_named_parameters_and_repr_match_pytorch(torch):
    ours, theirs = (
        T.optim.SGD([("w", T.ones(2, requires_grad=True))], lr=0.1) for T in (cg, torch)
    )
    assert repr(ours) == repr(theirs)


W = cg.ones(2, requires_grad=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cg.optim.SGD(W), r"\[w\]"),
        (lambda: cg.optim.SGD(lambda: [W]), "brackets"),
        (lambda: cg.optim.SGD([]), "empty parameter list"),
        (lambda: cg.optim.SGD({W}), "as a list"),
        (lambda: cg.optim.SGD([np.ones(2)]), "got a ndarray"),
        (lambda: cg.optim.SGD([W * 2]), "non-leaf"),
        (lambda: cg.optim.SGD([W, W]), "listed twice"),
        (lambda: cg.optim.SGD([{"params": W}, {"params": W}]), "listed twice"),
        (lambda: cg.optim.SGD([{"params": W, "lr": -1}]), "lr must be"),
        (lambda: cg.optim.SGD([W], lr=float("nan")), "lr must be"),
        (lambda: cg.optim.SGD([W], lr="1e-3"), "Convert it with float"),
        (lambda: cg.optim.SGD([W], nesterov=True), "needs a momentum"),
        (lambda: cg.optim.SGD([W], learning_rate=1), "called lr"),
        (lambda: cg.optim.Adam([W], betas=(0.9, 1)), "betas"),
        (lambda: cg.optim.Adam([W], momentum=0.9), "no setting 'momentum'"),
        (lambda: cg.optim.Adam([W], differentiable=True), "not supported"),
    ],
)
def test_mistakes_name_their_mend(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_the_wrong_state_is_refused_and_changes_nothing():
    w = cg.ones(3, requires_grad=True)
    w.sum().backward()
    source = cg.optim.Adam([w], lr=0.5)
    source.step()
    for target, message in [
        (cg.optim.Adam([W]), r"shape \(3,\), but the parameter has \(2,\)"),
        (cg.optim.Adam([w, W]), r"groups of \[1\]"),
        (cg.optim.SGD([w]), "another kind"),
    ]:
        before = target.state_dict()
        with pytest.raises(cg.ChalkgradError, match=message):
            target.load_state_dict(source.state_dict())
        assert target.state_dict() == before
    with pytest.raises(cg.InputError, match="param_groups"):
        source.load_state_dict({"weight": w})


@each_setting
def test_looking_at_the_state_changes_no_step_and_the_look_stays_current(name, settings):
    unwatched, watched = (build(cg, name, settings, np.float32) for _ in range(2))
    train(*watched, range(3))
    w = watched[0][0]
    held = watched[1].state[w]
    np.testing.assert_array_equal(train(*watched, range(3, 6)), train(*unwatched, range(6)))
    expected = unwatched[1].state[unwatched[0][0]]
    assert {k: v.tolist() for k, v in held.items()} == {k: v.tolist() for k, v in expected.items()}
    assert all(isinstance(value, cg.Tensor) for value in held.values())


def test_a_view_of_a_parameter_follows_its_steps_whenever_it_was_taken():
    w = cg.zeros(2, requires_grad=True)
    optimizer, views = cg.optim.SGD([w], lr=1), []
    with cg.no_grad():
        w.copy_(cg.tensor([10.0, 20.0]))  # a write, which shares the data with nobody
    for _ in range(3):
        w.grad = cg.ones(2)
        optimizer.step()
        views.append(w.detach()[1])
    assert [view.item() for view in views] == [17, 17, 17]


def test_an_update_may_look_at_the_state_half_way():
    class Summing(cg.optim.Optimizer):
        def update(self, weight, gradient, state, group):
            state["step"] = state.get("step", 0.0) + 1
            if state["step"] == 2:
                assert len(self.state) == 1
            state["sum"] = state.get("sum", 0) + gradient
            return weight - state["sum"]

    w = cg.zeros(2, requires_grad=True)
    optimizer = Summing([w], {})
    for _ in range(3):
        w.grad = cg.ones(2)
        optimizer.step()
    assert w.tolist() == [-6, -6]
    assert type(optimizer.state[w]["step"]) is float


def test_a_state_dict_follows_later_steps_as_in_pytorch(torch):
    def seen(T):
        w = T.ones(2, requires_grad=True)
        optimizer = T.optim.Adam([w])
        w.sum().backward()
        optimizer.step()
        state = optimizer.state_dict()["state"][0]
        held, kept = state["exp_avg"], copy.deepcopy(state)
        optimizer.zero_grad()
        (3 * w).sum().backward()
        optimizer.step()
        return [state["step"].item(), *held.tolist(), *kept["exp_avg"].tolist()]

    assert seen(cg) == pytest.approx(seen(torch))
