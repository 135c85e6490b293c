# %% [markdown]
# # 12. Your own op, second derivatives, and PyTorch
#
# Every network in this course was built from ops that came with the engine. There is nothing
# special about those. In this lesson you add one, and get its second derivative too.
#
# **The idea of this lesson:** a backward pass is a computation like any other. You can write a
# piece of it yourself, and you can differentiate it.

# %%
from importlib import import_module
from importlib.util import find_spec

import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, viz
from chalkgrad.autograd.functional import hessian, jacobian
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## When small steps overflow
#
# **Softplus**, $\log(1 + e^x)$, is a ReLU with its corner rounded off. At $x = 100$ its value is
# about 100, and its slope about 1. Build it from the ops that we have:

# %%
x = cg.tensor(100.0, requires_grad=True)
with np.errstate(all="ignore"):  # NumPy would warn of what we are about to see
    y = cg.log(1 + cg.exp(x))
    y.backward()
    picture = viz.draw(y)

assert y.isinf() and x.grad.isnan()
picture

# %% [markdown]
# $e^{100}$ is too large for a 32-bit float. On the way back the chain rule multiplies
# $1/\infty = 0$ by $\infty$, and gets NaN, "not a number". Each op followed its rule. But on paper
# the large numbers cancel, and an engine that sees one op at a time cannot know that:
#
# $$\frac{d}{dx} \log(1 + e^x) = \frac{e^x}{1 + e^x} = 1 - e^{-y}, \qquad y = \log(1 + e^x)$$
#
# ## An op of your own
#
# So make softplus one op. It takes a forward function and, for each input, a rule that returns
# upstream times local. Both are plain NumPy. A rule asks for what it needs by name: an input, or
# `out`. The text in `op(...)` says how to write the op in a formula.
#
# The rule needs care too. For a very negative $x$, $e^{-y}$ is almost 1, and subtracting it from 1
# loses most digits. `np.expm1(t)` computes $e^t - 1$ without that loss.


# %%
@cg.autograd.op("softplus({a})")
def softplus(a):
    return np.logaddexp(0, a)  # log(e⁰ + eᵃ), without overflow


@softplus.gradient("a")
def _(upstream, out):
    return upstream * -np.expm1(-out)


x = cg.tensor([-50.0, -20.0, -15.0, 0.0, 100.0], requires_grad=True)
y = softplus(x)
y.sum().backward()
assert y[-1] == 100
assert np.allclose(x.grad, 1 / (1 + np.exp(-x.detach().double())), rtol=1e-6, atol=0)
x.grad

# %% [markdown]
# Never trust a new rule until it has been checked.

# %%
report = cg.gradcheck(softplus, cg.linspace(-5, 5, 11, requires_grad=True))
assert report
report

# %% [markdown]
# Your op now works like any other. It can be drawn, trained through and explained. The formula
# in the last step below was read from your rule.

# %%
x = cg.tensor(0.5, requires_grad=True)
y = softplus(x)
L = y**2
viz.explain(L).backward[1:3]

# %% [markdown]
# ## The gradient of a gradient
#
# A backward pass only multiplies and adds, and calls functions such as `exp`. Those are ops too.
# With `create_graph=True` the engine records them, so the gradient comes with a graph of its own.
# (`cg.autograd.grad` is like `backward()`, but leaves `.grad` alone. It returns a tuple, with a
# gradient for each tensor that you ask about.)

# %%
x = cg.tensor(0.5, requires_grad=True)
y = softplus(x)
(slope,) = cg.autograd.grad(y, x, create_graph=True)
slope.backward()
viz.draw(slope, local_gradients=False)

# %% [markdown]
# This graph begins with the forward pass, and goes on with your rule, $1 - e^{-y}$. Going back
# through all of it has put the **second derivative** in `x.grad`: how fast the slope changes, or
# the **curvature**. You wrote no rule for that, and we can go on as long as we like.

# %%
x = cg.linspace(-6, 6, 200, requires_grad=True)
curves = [softplus(x)]
for _ in range(3):
    # Each output depends on its own input only, so the sum's gradient holds all 200 slopes.
    (derivative,) = cg.autograd.grad(curves[-1].sum(), x, create_graph=True)
    curves.append(derivative)

fig, axes = plt.subplots(1, 4, figsize=(11, 2.5), layout="constrained")
for ax, curve, title in zip(axes, curves, ["softplus", "slope", "curvature", "third derivative"]):
    ax.plot(x.detach(), curve.detach())
    ax.set(title=title, xlabel="x")
plt.show()

s = cg.sigmoid(x)  # the slope is the sigmoid, and we know its derivative
assert cg.allclose(curves[1], s, atol=1e-5) and cg.allclose(curves[2], s * (1 - s), atol=1e-5)

# %% [markdown]
# ## What curvature is for
#
# With several weights, the second derivatives form a matrix, the **Hessian**:
# $H_{ij} = \partial^2 L / \partial w_i \partial w_j$. In lesson 7, gradient descent zigzagged in a
# narrow valley, because one learning rate had to serve for every direction. **Newton's method**
# divides by the curvature, and needs no learning rate:
#
# $$w \leftarrow w - H^{-1} \nabla L$$
#
# That step goes to the minimum of the quadratic function that has the same slope and curvature as
# the loss. Here is a valley that runs diagonally, and is not exactly quadratic. Gradient descent
# gets the best of 19 learning rates.


# %%
def valley(w):
    along, across = w[0] + w[1], w[0] - w[1]
    return 0.1 * along**2 + softplus(along) + softplus(-along) + 4 * across**2


def follow(step, count):
    path = [cg.tensor([-1.5, -0.3])]
    for _ in range(count):
        path.append(path[-1] - step(path[-1]))
    return cg.stack(path)


def descend(lr):
    return follow(lambda w: lr * jacobian(valley, w), 20)  # one number's Jacobian is its gradient


def newton_step(w):
    H, gradient = hessian(valley, w), jacobian(valley, w)
    return cg.tensor(np.linalg.solve(H.numpy(), gradient.numpy()))


descents = [descend(lr) for lr in np.linspace(0.05, 0.14, 19).tolist()]
paths = {
    "gradient descent, 20 steps": min(descents, key=lambda path: valley(path[-1]).item()),
    "Newton, 4 steps": follow(newton_step, 4),
}
viz.plot_paths(valley, paths, limits=((-1.8, 1.4), (-1.5, 1.0)), resolution=30)
plt.show()

descent_miss, newton_miss = [path[-1].norm() for path in paths.values()]  # the bottom is at (0, 0)
assert newton_miss < 1e-3 < descent_miss

# %% [markdown]
# Why, then, is no large network trained this way? ResNet-18 has 11.7 million parameters, so its
# Hessian has $1.4 \times 10^{14}$ entries. And where a loss curves *downwards*, Newton's step goes
# towards a maximum. Second derivatives are useful in other ways: exercise 12.3 uses the Hessian
# without ever building it.
#
# ## Moving on to PyTorch
#
# chalkgrad is made for seeing how things work, and runs on the CPU only. For large models you will
# want PyTorch, and you already know it: `tensor`, `backward`, `nn`, `optim` and `DataLoader` are
# its names. A program moves by changing its imports.
#
# | Here | In PyTorch |
# |---|---|
# | `import chalkgrad as cg`, then `cg.tensor` | `import torch`, then `torch.tensor` |
# | `from chalkgrad import nn, optim` | `from torch import nn, optim` |
# | `from chalkgrad.utils.data import DataLoader` | `from torch.utils.data import DataLoader` |
#
# The function below is given the library to use, and does not know which it is. It also shows
# PyTorch's way of adding an op, which works in both: a class with a `forward` and a `backward`,
# where `ctx` is like our `cache`. The two libraries draw different random numbers, so we
# give them the same starting weights.

# %%
images, labels = datasets.digits()
pixels, labels = images.flatten(1).numpy(), labels.numpy()
rng = np.random.default_rng(0)
start = [rng.normal(0, 0.1, shape).astype("float32") for shape in [(64, 32), (32, 10)]]


def train_with(torch):
    class Softplus(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return torch.relu(x) + torch.log1p(torch.exp(-x.abs()))  # cannot overflow

        @staticmethod
        def backward(ctx, upstream):
            (x,) = ctx.saved_tensors
            return upstream * torch.sigmoid(x)

    x, y = torch.tensor(pixels), torch.tensor(labels)
    W1, W2 = [torch.tensor(W, requires_grad=True) for W in start]
    optimizer = torch.optim.Adam([W1, W2], lr=0.02)
    losses = []
    for _ in range(50):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(Softplus.apply(x @ W1) @ W2, y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


losses = {"chalkgrad": train_with(cg)}
assert losses["chalkgrad"][-1] < 0.3

if find_spec("torch"):
    import torch

    losses["PyTorch"] = train_with(torch)
    gap = np.abs(np.subtract(losses["PyTorch"], losses["chalkgrad"])).max()
    print(f"Over 50 steps, the two losses never differ by more than {gap:.0e}.")
    assert gap < 1e-3
else:
    print("Skipped: the same run in PyTorch, which is not installed (pip install torch).")

viz.plot_losses(losses)
plt.show()

# %% [markdown]
# ## Looking inside a PyTorch model
#
# The pictures of this course also work on PyTorch's own models. Give `viz.draw` or `viz.explain` a
# function and its inputs. PyTorch computes the numbers. If it is not installed, this cell uses
# chalkgrad instead.

# %%
library = import_module("torch") if find_spec("torch") else cg
library.manual_seed(0)
layers = library.nn
model = layers.Sequential(layers.Linear(2, 3), layers.Tanh(), layers.Linear(3, 1))


def objective(x, y):
    prediction = model(x)
    return layers.functional.mse_loss(prediction, y)


print(f"This model is from {library.__name__}.")
viz.draw(objective, library.tensor([[1.0, 2.0]]), library.tensor([[0.5]]), direction="TB")

# %% [markdown]
# A few things will be different in PyTorch.
#
# | Here | In PyTorch |
# |---|---|
# | Everything runs on the CPU | `model.to("cuda")` and `x.to("cuda")` move the work to a GPU |
# | A small intermediate keeps its `.grad` | Only leaves do, unless you call `retain_grad()` |
# | `np.exp(t)` is recorded in the graph | It is refused: write `torch.exp(t)` |
# | `h += 1` never spoils a gradient | It can make `backward()` fail: write `h = h + 1` |
# | `nn.MLP`, `nn.Perceptron` | Build them from `nn.Linear` and `nn.Sequential` |
# | `nn.models`, `datasets` | The package `torchvision` has models and data sets |
# | `@cg.autograd.op` | `torch.autograd.Function` |
# | `cg.gradcheck` | `torch.autograd.gradcheck`, on `float64` inputs |
# | `viz.draw`, `viz.explain` | Use them as above, or on a loss made in `with cg.watch():` |
#
# ## What to remember
#
# - An op is a forward function and a rule for each input. Write one when the steps would overflow,
#   or be slow, and always check it.
# - The backward pass can be recorded, so derivatives of any order come from the same rules.
# - PyTorch does what you did in lesson 3: record a graph, then walk it backwards, multiplying
#   upstream by local and adding at the forks.
#
# ## Exercises
#
# **12.1** The **smooth maximum** of two numbers is $\log(e^a + e^b)$. Give the op its two rules.
# They must work at $a = 1000$, and be differentiable themselves, so use only arithmetic and
# `np.exp`.


# %%
@cg.autograd.op("smooth_max({a}, {b})")
def smooth_max(a, b):
    return np.logaddexp(a, b)


@smooth_max.gradient("a")
def _(upstream, a, b, out):
    raise NotImplementedError


@smooth_max.gradient("b")
def _(upstream, a, b, out):
    raise NotImplementedError


mark("12.1", smooth_max)

# %% [markdown]
# **12.2** Write one step of Newton's method for a function `f` of one tensor: $x - f'(x) / f''(x)$.
# `x` comes as a plain number.


# %%
def newton(f, x):
    raise NotImplementedError


mark("12.2", newton)

# %% [markdown]
# **12.3** The Hessian times a vector $v$ is the gradient of the single number $\nabla L \cdot v$.
# Use that to compute $Hv$ with two backward passes. `loss` is a function, and `loss(w)` gives $L$.
# `w` requires a gradient, and has 100,000 entries, so $H$ itself would take 40 GB.


# %%
def hessian_times(loss, w, v):
    raise NotImplementedError


mark("12.3", hessian_times)

# %% [markdown]
# **12.4** Finish this op in PyTorch's style. It computes $x \cdot \sigma(x)$, the SiLU of exercise
# 2.4. Use no NumPy. Then your class also runs in PyTorch, with `torch` in place of `cg`.


# %%
class SiLU(cg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x.sigmoid()

    @staticmethod
    def backward(ctx, upstream):
        raise NotImplementedError


mark("12.4", SiLU)
