# %% [markdown]
# # 6. Checking gradients
#
# A wrong backward pass seldom crashes. The shapes fit, the loss often still goes down, and the
# network is just worse than it should be. In lesson 5 we compared our gradients with an engine's.
# But how do we know that the engine is right?
#
# **The idea of this lesson:** the forward pass alone can test the backward pass, by lesson 1's
# nudge. But the step, the point and the upstream gradient must be chosen with care.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## How small a step?
#
# A slope measured with a small step is a **finite difference**. Lesson 1 stepped to one side. A
# **central difference** steps to both:
#
# $$\text{one-sided: } \frac{f(x + h) - f(x)}{h} \qquad\qquad
# \text{central: } \frac{f(x + h) - f(x - h)}{2h}$$
#
# In calculus, a smaller $h$ is always better. Let us try that on $e^x$, whose slope we know. We
# measure the **relative error**, the difference as a fraction of the size, since being off by 0.001
# is fine for a gradient of 1,000, and very bad for one of 0.001.


# %%
def one_sided(f, x, h):
    return (f(x + h) - f(x)) / h


def central(f, x, h):
    return (f(x + h) - f(x - h)) / (2 * h)


def relative_error(a, b):
    size = np.maximum(np.abs(a), np.abs(b))
    return np.abs(a - b) / np.where(size == 0, 1, size)  # two zeros agree


assert relative_error(0.0, 0.0) == 0


def typical_error(difference, h, dtype):
    x = np.linspace(0.5, 1.5, 101, dtype=dtype)
    return np.mean(relative_error(difference(np.exp, x, dtype(h)), np.exp(x)))


steps = np.logspace(-15, 0, 61)
fig, ax = plt.subplots(figsize=(7, 3.8))
best = {}
for difference, dtype, style in [
    (one_sided, np.float64, "--"),
    (central, np.float64, "-"),
    (central, np.float32, ":"),
]:
    name = f"{difference.__name__}, {dtype.__name__}"
    errors = [typical_error(difference, h, dtype) for h in steps]
    ax.loglog(steps, errors, style, label=name)
    best[name] = min(errors)
    print(f"{name:<19} least error {min(errors):.0e}, at h = {steps[np.argmin(errors)]:.0e}")
ax.set(xlabel="step h", ylabel="relative error")
ax.legend()
plt.show()

assert best["central, float64"] < 1e-10 < best["one_sided, float64"] < best["central, float32"]

# %% [markdown]
# Each curve is a V, because there are two kinds of error.
#
# - **On the right, the function curves** within the step. By Taylor's series,
#   $f(x \pm h) = f(x) \pm h f'(x) + \tfrac12 h^2 f''(x) \pm \dots$, so the one-sided error is
#   proportional to $h$. In the central difference the $f''$ terms cancel, which leaves an error
#   proportional to $h^2$.
# - **On the left, rounding errors grow.** A `float64` holds about 16 digits. When we subtract two
#   numbers that agree in 12 of them, only 4 are left. A `float32`, which networks are trained in,
#   has only 7 to start with.
#
# So use **central differences, in float64, with $h$ near $10^{-5}$** for inputs of ordinary size. A
# right gradient then has a relative error of about $10^{-7}$ or less.
#
# ## Kinks
#
# ReLU has a **kink** at 0, where its slope jumps. If the step reaches across the kink, the measured
# slope is a mix of the two sides, and a right gradient looks wrong.


# %%
def relu(x):
    return np.maximum(x, 0)


x, h = 0.3e-5, 1e-5
measured = central(relu, x, h)
assert np.isclose(measured, 0.65)

xs, ends = np.linspace(-2e-5, 2e-5, 5), np.array([x - h, x + h])
fig, ax = plt.subplots(figsize=(6, 3))
ax.plot(xs, relu(xs), "black", label="ReLU")
ax.plot(x, relu(x), "s", label="x, where the slope is 1")
ax.plot(ends, relu(ends), "o--", label=f"from x − h to x + h: slope {measured:.2f}")
ax.legend()
plt.show()

# %% [markdown]
# Here the check is wrong, and the gradient is right. You can tell, since a smaller step or a
# slightly different point removes the error. Neither removes a real mistake. Exactly on the kink
# there is no derivative at all. Engines pick a value, 0 for ReLU, and no step will agree.

# %%
assert np.isclose(central(relu, 0.3e-5, h=1e-6), 1)
assert central(relu, 0.0, h=1e-5) == central(relu, 0.0, h=1e-8) == 0.5

# %% [markdown]
# ## Which upstream gradient?
#
# A layer returns an array, but a slope needs one number. So we make up a loss, `sum(out * dout)`,
# for some fixed array `dout`. The gradient that this loss sends to the layer is exactly `dout`.
#
# Nudging each input in turn would take two forward passes for every entry. There is a faster way:
# nudge them all at once, along a random direction `v`. The slope that way must be `sum(dx * v)`,
# and a wrong `dx` is very unlikely to pass that by luck.


# %%
def check(forward, backward, x, dout):
    v = np.random.default_rng(1).normal(size=x.shape)
    measured = central(lambda t: np.sum(forward(x + t * v)[0] * dout), 0.0, 1e-5)
    claimed = np.sum(backward(dout, forward(x)[1]) * v)
    return relative_error(measured, claimed)


def sigmoid_forward(z):
    a = 1 / (1 + np.exp(-z))
    return a, a


def sigmoid_backward(dout, a):
    return dout * a * (1 - a)


def forgetful_backward(dout, a):
    return a * (1 - a)  # the local gradient alone


rng = np.random.default_rng(0)
z = rng.normal(size=(4, 3))
ones, random = np.ones((4, 3)), rng.normal(size=(4, 3))
for backward in [sigmoid_backward, forgetful_backward]:
    for name, dout in [("ones", ones), ("random", random)]:
        error = check(sigmoid_forward, backward, z, dout)
        print(f"{backward.__name__:<19} dout {name:<7} relative error {error:.0e}")

assert check(sigmoid_forward, forgetful_backward, z, ones) < 1e-7
assert check(sigmoid_forward, forgetful_backward, z, random) > 1e-2

# %% [markdown]
# The obvious loss, `out.sum()`, makes `dout` all ones, and **the wrong code passes**: forgetting to
# multiply by 1 changes nothing. Simple numbers hide mistakes. Use random values, and sizes that all
# differ.
#
# ## The classic mistakes
#
# `cg.check_backward` takes all this care for you. It also looks at *how* a gradient is wrong, and
# names the mistake if it can. Then it follows your code line by line, to find where a right
# gradient goes in and a wrong one comes out. That line is shown first.

# %%
assert cg.check_backward(sigmoid_forward, sigmoid_backward, z)
cg.check_backward(sigmoid_forward, forgetful_backward, z)

# %% [markdown]
# Each backward pass below has one mistake. Try to spot it before you read the report.
#
# ### A layer


# %%
def affine_forward(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    dx = dout @ w.T
    dw = x.T @ dout
    db = dout.mean(axis=0)
    return dx, dw, db


rng = np.random.default_rng(0)
x, w, b = rng.normal(size=(5, 3)), rng.normal(size=(3, 2)), rng.normal(size=2)
report = cg.check_backward(affine_forward, affine_backward, (x, w, b))
assert report.fault == "scale" and "mean" in report.line.text
report

# %% [markdown]
# Training would never have shown you that one. The biases would only have learnt more slowly.
#
# ### A square matrix


# %%
def product_forward(x, w):
    return x @ w, (x, w)


def product_backward(dout, cache):
    x, w = cache
    dx = dout @ w
    dw = x.T @ dout
    return dx, dw


rng = np.random.default_rng(0)
x, w = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))
report = cg.check_backward(product_forward, product_backward, (x, w))
assert report.fault == "transpose" and report.line.text == "dx = dout @ w"
report

# %% [markdown]
# With a `w` that is not square, NumPy would have raised an error.
#
# ### A gate


# %%
def relu_forward(z):
    return relu(z), z


def relu_backward(dout, z):
    return dout * (dout > 0)


report = cg.check_backward(relu_forward, relu_backward, z)
assert report.fault == "mask"
report

# %% [markdown]
# ### A hidden fork
#
# This op picks entries of a table by their positions, as a language model looks up its words.


# %%
def pick_forward(table, positions):
    return table[positions], (table, positions)


def pick_backward(dout, cache):
    table, positions = cache
    dtable = np.zeros_like(table)
    dtable[positions] = dout
    return dtable


table = np.array([0.3, -1.2, 0.8, 2.1])
assert cg.check_backward(pick_forward, pick_backward, (table, np.array([2, 0, 1])))
report = cg.check_backward(pick_forward, pick_backward, (table, np.array([2, 0, 2])))
assert report.fault == "overwrite" and report.line.text == "dtable[positions] = dout"
report

# %% [markdown]
# ## What a check cannot tell you
#
# That last mistake passed until a position was repeated. **A check tests only the inputs that you
# give it.** And it tests only that the backward pass matches the forward pass. If the forward pass
# is not the function that you meant, both can be wrong together:


# %%
def mirrored_forward(z):
    a = 1 / (1 + np.exp(z))  # meant as a sigmoid, but a minus sign is missing
    return a, a


assert cg.check_backward(mirrored_forward, lambda dout, a: -dout * a * (1 - a), z)

# %% [markdown]
# So test a forward pass on a value that you know, too.
#
# For code on tensors, the check is `cg.gradcheck`. The engine's rules are right, but you can still
# cut a path by accident, with `.detach()`, `.item()` or `no_grad`.

# %%
t = cg.tensor([0.5, -1.0, 2.0], requires_grad=True)
assert cg.gradcheck(lambda t: t / t.sum(), t)
assert not cg.gradcheck(lambda t: t / t.sum().item(), t)

# %% [markdown]
# To check a whole training script of your own, run `chalkgrad check my_script.py` in a terminal. It
# looks for the wrong line in the same way.
#
# ## What to remember
#
# - Use central differences, float64, a step near $10^{-5}$, and the relative error.
# - Use random inputs and a random upstream gradient. Make the sizes differ, and reach every branch.
# - A failure that goes away when you move the point a little is probably a kink.
# - Check every backward pass that you write, before you train with it.
#
# ## Exercises
#
# **6.1** One direction says *whether* a gradient is wrong. To see *where*, you need every entry.
# Measure the whole gradient of `f`, which takes an array of any shape and returns a number. Leave
# `x` as you found it. `np.ndindex(x.shape)` runs over an array's positions.


# %%
def numerical_gradient(f, x, h=1e-5):
    raise NotImplementedError


mark("6.1", numerical_gradient)

# %% [markdown]
# **6.2** Fix `pick_backward`, so that it is right when positions repeat.


# %%
def mended_pick_backward(dout, cache):
    raise NotImplementedError


mark("6.2", pick_forward, mended_pick_backward)

# %% [markdown]
# **6.3** A friend's backward pass for $x^3$ passes two tests, but has *two* mistakes. Choose a
# better test: two numbers on which it fails, and would still fail if only one mistake were fixed.


# %%
def cube_backward(dout, x):
    return abs(dout) * 3 * x


assert cube_backward(dout=1, x=0) == 0 and cube_backward(dout=1, x=1) == 3

# %%
x = ...
dout = ...

mark("6.3", x, dout)

# %% [markdown]
# **6.4** This op scales each row to length 1. Write its backward pass, and use `cg.check_backward`
# as you go. If it fails, read the report before you read the hint.


# %%
def normalize_forward(x):
    length = np.sqrt(np.sum(x**2, axis=1, keepdims=True))
    return x / length, (x, length)


def normalize_backward(dout, cache):
    raise NotImplementedError


mark("6.4", normalize_forward, normalize_backward)
