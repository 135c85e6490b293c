# %% [markdown]
# # 1. Derivatives, the chain rule, and a first graph
#
# A neural network is a formula with many adjustable numbers. One more number, the **loss**, says
# how badly the network is doing. To train it, we need to know how the loss changes when each
# adjustable number changes a little. That is a derivative. **Backpropagation**, or backprop, is the
# way to get all those derivatives at once.
#
# **The idea of this lesson:** break a formula into small steps, and its derivative is the product
# of the steps' derivatives.
#
# Run each cell with Shift+Enter. An `assert` line checks a claim that the text has just made: it
# says nothing if the claim is true. You may change any cell and run it again. You need not read the
# code that only draws a plot.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## A derivative says what a nudge does
#
# To **nudge** a number is to change it very slightly. Nudge $x$ by a small step $h$, and $f(x)$
# moves by about $f'(x)\,h$. So we can *measure* a derivative, with no calculus:
#
# $$f'(x) \approx \frac{f(x + h) - f(x)}{h}$$
#
# Take $f(x) = (3x - 1)^2$ at $x = 1$.


# %%
def f(x):
    return (3 * x - 1) ** 2


def slope(f, x, h=1e-6):
    return (f(x + h) - f(x)) / h


for h in [1, 0.1, 0.01, 0.001]:
    print(f"h = {h:<6} slope = {slope(f, 1.0, h):.3f}")

# %% [markdown]
# The slopes approach 12. Each is the slope of a line through two points of the curve. As the
# points come together, the line becomes the tangent.

# %%
xs = np.linspace(0, 2.2, 100)
fig, ax = plt.subplots(figsize=(6, 3.5))
ax.plot(xs, f(xs), "black", label="$f(x) = (3x - 1)^2$")
for h in [1, 0.4]:
    line = f(1) + slope(f, 1, h) * (xs - 1)
    ax.plot(xs, line, "--", label=f"h = {h}: slope {slope(f, 1, h):.1f}")
    ax.plot([1, 1 + h], [f(1), f(1 + h)], "o", color="black")
ax.plot(xs, f(1) + 12 * (xs - 1), label="tangent: slope 12")
ax.set(xlabel="x", ylim=(-3, 30))
ax.legend()
plt.show()

# %% [markdown]
# ## The chain rule: follow the nudge
#
# Why 12? Compute $f$ in three steps, each so simple that you know its derivative.
#
# | Step | Value at $x = 1$ | Derivative of this step alone |
# |---|---|---|
# | $u = 3x$ | 3 | $du/dx = 3$ |
# | $v = u - 1$ | 2 | $dv/du = 1$ |
# | $L = v^2$ | 4 | $dL/dv = 2v = 4$ |
#
# Now nudge $x$, and watch the nudge travel.


# %%
def steps(x):
    u = 3 * x
    v = u - 1
    L = v**2
    return np.array([x, u, v, L])


moves = steps(1.001) - steps(1.0)
for name, move in zip("xuvL", moves):
    print(f"{name} moves by {move:.4f}")

# %% [markdown]
# The first step triples the nudge, the second passes it on, and the third multiplies it by 4. Each
# step scales whatever reaches it by its own derivative, which we call its **local gradient**.
# Scalings in a row multiply, and that is the **chain rule**:
#
# $$\frac{dL}{dx} = \frac{dL}{dv} \cdot \frac{dv}{du} \cdot \frac{du}{dx}
# = 4 \cdot 1 \cdot 3 = 12$$

# %%
assert np.isclose(slope(f, 1.0), 4 * 1 * 3)

# %% [markdown]
# ## A first graph
#
# A program that keeps that table for us is an automatic-gradient engine, or **autograd engine**.
# Ours is chalkgrad, `cg` for short. Its **tensor** is a number, or an array of numbers, that
# remembers how it was computed. `requires_grad=True` says that we want the derivative with
# respect to it.

# %%
x = cg.tensor(1.0, requires_grad=True)
u = 3 * x
v = u - 1
L = v**2
viz.draw(L)

# %% [markdown]
# This is the **computational graph**. Cards are values, and the dark shapes are operations, or
# **ops**. Computing the values, along the arrows, is the **forward pass**. The green text on an
# arrow is the local gradient: the table's last column.
#
# Each `grad` is still a question mark. The **backward pass** fills them in. It starts at $L$, with
# $dL/dL = 1$, and goes against the arrows, multiplying by each local gradient that it meets.

# %%
x = cg.tensor(1.0, requires_grad=True)
u = 3 * x
v = u - 1
L = v**2
L.backward()  # each backward pass needs a forward pass of its own
assert x.grad == 12
viz.draw(L)

# %% [markdown]
# Read the `grad` fields from $L$ back to $x$: 1, times 4 is 4, times 1 is 4, times 3 is 12. Each is
# the derivative *of $L$* with respect to that card. We call it the card's **gradient**.
#
# No step size was chosen, and no formula for $f'$ was ever written down. Numbers were multiplied.
#
# ## Several inputs
#
# With several inputs, nudge one and hold the others still. That gives a **partial derivative**,
# written $\partial L / \partial w$. Here a line $wx + b$ should give 5 at $x = 2$, and the loss is
# the square of its error.

# %%
w = cg.tensor(1.0, requires_grad=True)
b = cg.tensor(0.0, requires_grad=True)
x = cg.tensor(2.0)
error = w * x + b - 5
L = error**2
L.backward()
dL_dw, dL_db = w.grad.item(), b.grad.item()  # .item() gives a plain number
viz.draw(L)

# %% [markdown]
# One backward pass gave both gradients. Measuring agrees, but it has to run the formula again for
# each input. For a network with a million numbers to adjust, that is a million runs instead of one.
# (`lambda w: ...` is a function of `w`, written in one line.)

# %%
assert np.isclose(dL_dw, slope(lambda w: (w * 2 + 0 - 5) ** 2, 1.0))
assert np.isclose(dL_db, slope(lambda b: (1 * 2 + b - 5) ** 2, 0.0))

# %% [markdown]
# ## What gradients are for
#
# Both gradients are negative: raising $w$ or $b$ would lower the loss. So move each a little way
# *against* its gradient, and repeat. This is **gradient descent**, and the size of "a little" is
# the **learning rate**.

# %%
w = cg.tensor(1.0, requires_grad=True)
b = cg.tensor(0.0, requires_grad=True)
x = cg.tensor(2.0)
learning_rate = 0.05

for step in range(8):
    L = (w * x + b - 5) ** 2
    print(f"step {step}:  w = {w.item():.3f}  b = {b.item():.3f}  loss = {L.item():.4f}")
    L.backward()
    with cg.no_grad():  # the update is no part of the formula, so keep it out of the graph
        w -= learning_rate * w.grad
        b -= learning_rate * b.grad
    w.grad = b.grad = None  # or the next backward() would add to these; lesson 2 says why

assert L < 0.001

# %% [markdown]
# Every network in this course is trained by that loop: forward, backward, step.
#
# ## What to remember
#
# - A derivative says how much a nudge to an input moves the output.
# - A formula is a graph of small ops, and each op has a local gradient.
# - Along a chain, local gradients multiply. `backward()` multiplies them, from the loss back.
#
# ## Exercises
#
# Replace each `...` or `raise NotImplementedError` with your answer, and run the cell. `mark` says
# whether it is right. If you are stuck, run `hint("1.1")` in a new cell.
#
# **1.1** Let $u = 2x + 1$ and $L = u^3$. On paper, find these three numbers at $x = 0.5$.

# %%
du_dx = ...
dL_du = ...
dL_dx = ...

mark("1.1", du_dx, dL_du, dL_dx)

# %% [markdown]
# **1.2** The bell curve $e^{-x^2/2}$ takes three steps. Write its derivative as the product of
# their three local gradients.


# %%
def bell_derivative(x):
    u = x**2
    v = -u / 2
    L = np.exp(v)  # noqa: F841
    raise NotImplementedError


mark("1.2", bell_derivative)

# %% [markdown]
# **1.3** Write one step of gradient descent for any function `f` of one tensor. `x` comes as a
# plain number: make a tensor of it, let `backward()` find the gradient, and return the new `x`.


# %%
def descend(f, x, learning_rate):
    raise NotImplementedError


mark("1.3", descend)
