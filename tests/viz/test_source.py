"""The source that `to_numpy` writes is run at new points, never at the one it was recorded at."""

import ast
import gc
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_table import ROWS

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.nn import functional as F

MASK_MEND = "Sum or average them in the same expression"


@pytest.fixture(scope="module", autouse=True)
def small_heap():
    """Each call looks through all objects for generators, and the test suite has a million."""
    gc.freeze()
    yield
    gc.unfreeze()


def load(source):
    module = {}
    exec(source, module)
    return module["gradients"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def differences(fn, point, name):
    """The gradient by central differences, from the forward pass alone."""
    slopes = np.zeros(point[name].shape)
    for place in np.ndindex(slopes.shape):
        for sign in (1, -1):
            moved = {key: np.array(value) for key, value in point.items()}
            moved[name][place] += sign * 1e-6
            slopes[place] += sign * fn(**{k: cg.tensor(v) for k, v in moved.items()}).item() / 2e-6
    return slopes


def check(fn, expected=None, **shapes):
    """Record at one point, and compare at two others with `expected`, or with differences."""

    def point(seed):
        return {n: normal(*s, seed=[seed, i]) for i, (n, s) in enumerate(shapes.items())}

    source = viz.to_numpy(fn, **point(0))
    for new in map(point, (1, 2)):
        got = load(source)(**new)
        wanted = expected(**new) if expected else {n: differences(fn, new, n) for n in new}
        assert got.keys() == wanted.keys()
        for name in got:
            np.testing.assert_allclose(got[name], wanted[name], 1e-5, 1e-5, strict=True)
    return source


def assert_clean(source):
    """Only NumPy is imported, and every variable and function is used."""
    tree = ast.parse(source)
    imports = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports == ["import numpy as np"]
    loaded = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
    stored = {n.id for n in ast.walk(tree.body[-1]) if isinstance(n, ast.Name)}
    functions = {n.name for n in tree.body[:-1] if isinstance(n, ast.FunctionDef)}
    arguments = {n.arg for n in tree.body[-1].args.args}
    assert (stored - arguments) | functions <= loaded


@pytest.mark.parametrize("row", ROWS, ids=repr)
def test_every_op_is_right_at_a_new_point(row):
    names = [f"x{i}" for i in range(len(row.inputs))]
    try:
        inputs = dict(zip(names, row.tensors(cg, dtype=np.float32)))
        source = viz.to_numpy(lambda **xs: row.call(cg, *xs.values()).flatten(), **inputs)
    except cg.InputError as error:
        assert not row.fixed_shapes and "where(" in str(error), error
        return
    assert_clean(source)
    assert source.arguments.keys() <= {*names, "dout", "noise1", "noise2"}

    tensors = row.tensors(cg, point=1, dtype=np.float32)
    out = row.call(cg, *tensors).flatten()
    upstream = normal(*out.shape).astype(out.dtype) if out.numel() > 1 else np.ones(1, out.dtype)
    out.backward(cg.tensor(upstream))
    arguments = source.arguments | {n: x.numpy(force=True) for n, x in zip(names, tensors)}
    got = load(source)(**arguments | ({"dout": upstream} if out.numel() > 1 else {}))
    for name, x in zip(names, tensors):
        if x.requires_grad:
            wanted = cg.zeros_like(x) if x.grad is None else x.grad
            np.testing.assert_allclose(got[name], wanted.numpy(), 1e-3, 1e-4, strict=True)


def test_it_reads_as_a_students_own():
    def two_layers(X, W, b, v):
        z = X @ W + b
        h = cg.sigmoid(z)
        return (h @ v).sum()

    lines = [x.strip() for x in check(two_layers, X=(4, 3), W=(3, 2), b=(2,), v=(2,)).splitlines()]
    assert {"z = X @ W + b", "h = sigmoid(z)", "def sigmoid(a):"} <= set(lines)
    assert lines[lines.index("# h = sigmoid(z)") + 1] == "dz = dh * (h * (1 - h))"
    at = lines.index("# z = X @ W + b")
    assert set(lines[at + 1 : at + 4]) == {"db = dz.sum(axis=0)", "dX = dz @ W.T", "dW = X.T @ dz"}


def written_in_a_loop(x):
    y = cg.zeros(3, dtype=x.dtype)
    for i in range(1, 3):
        y[i] = (y[i - 1] + x[i]).tanh()
    y[y < 0] = 0.25
    return (y * x).sum()


def through_a_view(x):
    y = x * 2
    y.view(1, 3).T[1:].mul_(x[0])
    return y.sin().sum()


def scalar_under_a_mask(x):
    y = x.clone()
    y[x > 0.1] = x[0] * 2
    return (y**3).sum()


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: (x * (x > 0)).sum(),
        lambda x: x[x.argmax()] ** 2,
        lambda x: (x * x.argsort()).sum(),
        lambda x: cg.where(x > -0.5, x, 0).sum() / ((x > -0.5).sum() + 1),
        lambda x: x[np.array([True, False, True])].mean(),
        lambda x: (x * np.array([0.1, np.pi, -2])).exp().sum() + (-2) ** 2 * x[0],
        lambda x: x.masked_fill(x == x.min(), -math.inf).softmax(0)[0],
        lambda x: (x + x).sum() * x[[0, 0, 1]].sum(),
        lambda x: (x * 40).erf().sum() + x.erf().sum(),
        written_in_a_loop,
        through_a_view,
        scalar_under_a_mask,
    ],
)
def test_masks_positions_and_writes_are_computed_again(fn):
    assert_clean(check(fn, x=(3,)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the mean of nothing
@pytest.mark.parametrize(
    "fn",
    [
        lambda x, w: x[x > 0].sum() * w,
        lambda x, w: x[x > 0].mean() + w,
        lambda x, w: -x[x > 0].log().sum() * w,
        lambda x, w: ((w * x[x > 0] - x.sin()[x > 0]) ** 2).mean(),
        lambda x, w: x[x[:, 0] > 0].tanh().mean() * w,
        lambda x, w: (w / x[:, x[0] > 0]).relu().sum(),
        lambda x, w: (x[x > 0] / x[x > 0].sum()).exp().sum() * w,
    ],
)
def test_a_selection_may_have_any_length(fn):
    sizes, w = np.arange(1.0, 7).reshape(2, 3) / 4, np.array(0.7)
    points = [np.where(np.arange(6).reshape(2, 3) < count, sizes, -sizes) for count in (0, 1, 2, 5)]
    for recorded in points:
        source = viz.to_numpy(fn, x=recorded, w=w)
        assert_clean(source)
        for x in points[1:]:
            got = load(source)(x, w)
            for name in "xw":
                wanted = differences(fn, {"x": x, "w": w}, name)
                np.testing.assert_allclose(got[name], wanted, 1e-5, 1e-7, strict=True)


def overwritten(a, b):
    a = a.expand(2, 2).clone()
    a[0] = b.sum()
    return a


STEPS = [
    *[lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / (2 + b.sin())],
    *[lambda a, b: -a, lambda a, b: a * 1, lambda a, b: (a - 1) ** 2, lambda a, b: a.clone()],
    *[lambda a, b: a.t(), lambda a, b: a.expand(2, 2) @ b.expand(2, 2).T, lambda a, b: a.tanh()],
    *[lambda a, b: a.sum(), lambda a, b: a.expand(2, 2).mean(1, keepdim=True), overwritten],
    *[lambda a, b: a.flatten()[-1], lambda a, b: a.flatten()[[0, 0]], lambda a, b: a * (b > 0.1)],
]


@settings(max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(STEPS), *[st.integers(0, 9)] * 2, st.booleans())))
def test_generated_programs(program):
    def fn(x, y, z):
        made = [x, y, z]
        for step, a, b, named in program[:8]:
            made.append(step(made[-1 - a % len(made)], made[b % len(made)]))
            made[-1].name = made[-1].name or ("h" if named else None)
        return made[-1].sum() + made[-2].mean()

    assert_clean(check(fn, x=(2, 2), y=(2,), z=()))


def test_detached_values_are_computed_again():
    def under_no_grad(x):
        with cg.no_grad():
            scale = x.exp()
        return (x * scale).sum()

    check(lambda x: (x * x.detach()).sum(), lambda x: {"x": x}, x=(3,))
    check(lambda x: (x * (2 * x).detach().requires_grad_()).sum(), lambda x: {"x": 2 * x}, x=(3,))
    check(under_no_grad, lambda x: {"x": np.exp(x)}, x=(3,))


def test_a_loss_may_be_made_of_gradients():
    def penalty(x):
        (slope,) = cg.autograd.grad((x[1:] ** 3).sum(), x, create_graph=True)
        return (slope**2).sum()

    check(penalty, lambda x: {"x": 36 * x**3 * [0, 1, 1]}, x=(3,))


def test_hooks_are_part_of_the_backward_pass():
    def clipped(x):
        y = x * 2
        y.register_hook(lambda gradient: gradient.clamp(-1, 1))
        return (y**2).sum()

    check(clipped, lambda x: {"x": 2 * np.clip(4 * x, -1, 1)}, x=(5,))


def test_one_tensor_given_twice_and_an_unused_input():
    x = cg.tensor([1.0, 2.0], requires_grad=True)
    got = load(viz.to_numpy(lambda a, b, c: (a * b**2).sum(), a=x, b=x, c=x * 2))(
        np.array([2.0, 3.0]), np.array([4.0, 5.0]), np.ones(2)
    )
    assert {k: v.tolist() for k, v in got.items()} == {"a": [16, 25], "b": [16, 30], "c": [0, 0]}
    assert x.grad is None


def test_each_gradient_can_be_changed_in_place_alone():
    point = {name: normal(2, 2) for name in "abc"}
    source = viz.to_numpy(lambda a, b, c: (a + b.T).sin().sum() + c.sum(), **point)
    got = load(source)(**point)
    got["a"] *= 0
    got["c"] *= 2
    assert got["b"].all()


def test_plain_numbers_go_in():
    source = viz.to_numpy(lambda w, x: cg.where(w > 0, x, w * x), w=1.0, x=cg.tensor(2.0))
    assert load(source)(w=-1.0, x=3.0) == {"w": 3.0}
    assert load(source)(w=1.0, x=3.0) == {"w": 0.0}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.fc = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Linear(8, 3)

    def forward(self, x):
        return self.fc(F.max_pool2d(self.norm(self.conv(x)).relu(), 2).flatten(1))


@pytest.mark.parametrize("training", [True, False])
def test_a_models_tensors_become_arguments(training):
    def loss(x, y):
        return F.cross_entropy(model(x), y)

    model = Net().double().train(training)
    model.state_dict()
    source = viz.to_numpy(loss, x=cg.tensor(normal(4, 1, 6, 6)), y=cg.tensor([0, 1, 2, 0]))
    assert_clean(source)
    assert ("norm_running_mean" in source.arguments) != training

    model = Net().double().train(training)
    model.norm.running_mean += 0.3
    x, y = normal(4, 1, 6, 6, seed=1), np.array([2, 2, 1, 0])
    state = {name.replace(".", "_"): t.numpy() for name, t in model.state_dict().items()}
    got = load(source)(x, y, **{name: state[name] for name in list(source.arguments)[2:]})
    loss(cg.tensor(x), cg.tensor(y)).backward()
    assert len(got) == 6
    for name, parameter in model.named_parameters():
        np.testing.assert_allclose(got[name.replace(".", "_")], parameter.grad.numpy(), atol=1e-12)


def test_an_ignored_label_counts_even_if_none_was_recorded():
    def loss(z, y):
        return F.cross_entropy(z, y, ignore_index=0)

    z = normal(2, 3)
    got = load(viz.to_numpy(loss, z=z, y=np.array([1, 2])))(z, np.array([0, 2]))["z"]
    np.testing.assert_allclose(got, [[0, 0, 0], np.exp(z[1]) / np.exp(z[1]).sum() - [0, 0, 1]])


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("name", ["cross_entropy", "nll_loss"])
@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2)])
def test_the_usual_label_for_padding_is_ignored_too(torch, name, shape, reduction):
    z, y = normal(*shape), np.ones(shape[:1] + shape[2:], int)
    source = viz.to_numpy(lambda z, y: getattr(F, name)(z, y, reduction=reduction), z=z, y=y)
    y[0], y[1], scores = -100, 3, torch.tensor(z, requires_grad=True)
    getattr(torch.nn.functional, name)(scores, torch.tensor(y), reduction=reduction).backward()
    np.testing.assert_allclose(load(source)(z, y)["z"], scores.grad.numpy(), atol=1e-12)


def test_a_random_draw_is_an_argument():
    source = viz.to_numpy(lambda x: F.dropout(x, 0.5).sum(), x=normal(40))
    assert list(source.arguments) == ["x", "noise1"]
    assert (load(source)(normal(40), np.arange(40.0))["x"] == np.arange(40)).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: cg.randint(2, 3, ()),
        lambda: cg.randperm(1),
        lambda: cg.bernoulli(cg.ones(3)),
        lambda: cg.zeros(3).bernoulli_(1.0),
        lambda: cg.rand(3, generator=cg.Generator()),
        lambda: F.dropout(cg.ones(3), 1e-9),
    ],
)
def test_a_draw_is_an_argument_whatever_it_happened_to_be(draw):
    source = viz.to_numpy(lambda x: (x * draw() * cg.tensor([1.0, 0.5, 2.0])).sum(), x=normal(3))
    assert list(source.arguments) == ["x", "noise1"]
    got = load(source)(normal(3), np.full_like(source.arguments["noise1"], 4))
    assert got["x"].tolist() == [4, 2, 8]


def test_a_models_draws_are_arguments():
    model = nn.Sequential(nn.Dropout(1e-9), nn.Tanh())
    assert list(viz.to_numpy(model, input=normal(3)).arguments) == ["input", "noise1", "dout"]


SHARPNESS = 3.0


def softly(a):
    return np.logaddexp(0, SHARPNESS * a)


@cg.autograd.op("smooth({a})")
def smooth(a, *, scale=1.0):
    """A user's op, whose forward calls a function that we have no op for."""
    return scale * softly(a)


@smooth.gradient("a")
def _(upstream, a, scale):
    return upstream * scale * SHARPNESS / (1 + np.exp(-SHARPNESS * a))


class ClippedSquare(cg.autograd.Function):
    @staticmethod
    def forward(ctx, x, power):
        ctx.save_for_backward(x)
        ctx.power = power
        return x.clamp(min=0) ** power, x * 3

    @staticmethod
    def backward(ctx, first, second):
        (x,) = ctx.saved_tensors
        gradient = first * ctx.power * x ** (ctx.power - 1)
        gradient[x < 0] = 0
        return gradient + 3 * second, None


def test_a_users_op_is_copied():
    assert "def softly(a):" in check(lambda x: smooth(x, scale=2.0).sum(), x=(3,))


def test_a_users_op_with_no_source_is_opened():
    cube = cg.autograd.op()(eval("lambda a: a * a * a"))
    cube.gradient("a")(lambda upstream, a: 3 * upstream * a**2)
    check(lambda x: cube(x).sin().sum(), x=(3,))


def test_a_users_function_uses_its_own_backward():
    def both(x):
        a, b = ClippedSquare.apply(x, 2)
        return (a * b).sum()

    class StraightThrough(cg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.round())
        backward = staticmethod(lambda ctx, upstream: upstream)

    check(both, x=(4,))
    check(lambda x: (StraightThrough.apply(x) ** 2).sum(), lambda x: {"x": 2 * x.round()}, x=(4,))


def branches(x):
    if x.sum() > 0:
        return x.sum()
    return -x.sum()


def counts_a_selection(x):
    chosen = x[x > 0]
    return chosen.sum() / len(chosen)


def writes_data(x):
    y = x * 2
    y.data.clamp_(-9, 9)
    return (y * y).sum()


def goes_back_itself(x):
    (slope,) = cg.autograd.grad((x**2).sum(), x)
    return (x * slope).sum()


class ThroughNumpy(cg.autograd.Function):
    forward = staticmethod(lambda ctx, x: cg.tensor(np.sinc(x.detach().numpy())))
    backward = staticmethod(lambda ctx, upstream: upstream)


EARLIER = cg.ones(3, requires_grad=True) * 2


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (branches, r"if x.sum\(\) > 0:\nFor a branch write where"),
        (lambda x: x.sum() / x.max().item(), r"In place of \.item"),
        (lambda x: x.sum() * cg.tensor(x.detach()).sum(), "Python looks at"),
        (lambda x: ThroughNumpy.apply(x).sum(), "Python looks at"),
        (counts_a_selection, MASK_MEND),
        (lambda x: (s := x[x > 0]).sum() / len(s), MASK_MEND),
        (lambda x: (lambda s: s.sum() / len(s))(x[x > 0]), MASK_MEND),
        (lambda x: x.sum() / (x[x > 0] * 2).shape[0], MASK_MEND),
        (lambda x: x.sum() / len(x[x > 0] * 1), MASK_MEND),
        (lambda x: (x[x > 0] * x[x < 0]).sum(), MASK_MEND),
        (lambda x: x[x > 0].var(), MASK_MEND),
        (lambda x: x[x > 0] * 2, MASK_MEND),
        (lambda x: (x[x > 0] * x[:2]).sum(), MASK_MEND),
        (lambda x: x.sum() * cg.randint(1, 3, ()).item(), "Python looks at"),
        (lambda x: (x * (np.random.rand(3) < 0.5)).sum(), "draws from np.random"),  # noqa: NPY002
        (lambda x: x.sum() * random.randint(1, 2), "draws from np.random or random"),
        (lambda x: x.sum() / len(x[x > 0]), MASK_MEND),
        (writes_data, "changed in place"),
        (goes_back_itself, "create_graph=True"),
        (lambda x: (x * EARLIER).sum(), "EARLIER, whose history began before"),
        (lambda x: x.sum().item(), "returns one tensor"),
        (lambda x: x.detach().sum(), "requires_grad=True"),
        (EARLIER, "runs a function itself"),
    ],
)
def test_what_would_be_frozen_is_refused(fn, message):
    with pytest.raises(cg.InputError, match=message):
        viz.to_numpy(fn, x=np.array([1.0, -2.0, 3.0]))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.text(max_size=8)
    | st.sampled_from(["np", "sigmoid", "dx", "lambda", "v1", "θ₁", "float", '"""\nboom()'])
)
def test_any_name_stays_a_name(name):
    def fn(**inputs):
        y = F.gelu(inputs[name] * inputs["x "]).sigmoid()
        y.name = name
        return (y * y).sum()

    source = viz.to_numpy(fn, **{name: 0.5, "x ": 2.0})
    wanted = differences(fn, {name: np.array(1.0), "x ": np.array(0.3)}, name)
    np.testing.assert_allclose(load(source)(1.0, 0.3)[name], wanted, atol=1e-7)


def test_a_long_chain_is_written_in_short_lines():
    def chain(x):
        return sum([x * 1.5] * 1500)

    source = viz.to_numpy(chain, x=1.0)
    assert max(map(len, source.splitlines())) <= 100
    assert load(source)(2.0) == {"x": 2250}


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_draw_from_ones_own_generator_is_refused(make):
    own = make(0)
    with pytest.raises(cg.InputError, match="draws"):
        viz.to_numpy(lambda x: (x * own.random()).sum(), x=np.ones(3))


def test_a_generator_made_inside_the_function_is_refused_unless_it_has_a_seed():
    with pytest.raises(cg.InputError, match="draws"):
        viz.to_numpy(lambda x: (x * np.random.default_rng().random(3)).sum(), x=np.ones(3))
    source = viz.to_numpy(lambda x: (x * np.random.default_rng(1).random(3)).sum(), x=np.ones(3))
    np.testing.assert_allclose(load(source)(np.ones(3))["x"], np.random.default_rng(1).random(3))
