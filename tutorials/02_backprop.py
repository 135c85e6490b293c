# %% [markdown]
# # 2. Backprop, step by step
#
# In lesson 1, `backward()` multiplied local gradients along a chain. Now we do its work by hand, on
# a real neuron, and then on a graph that is not a chain.
#
# **The idea of this lesson:** every op follows one rule, *upstream gradient × local gradient*, and
# needs to know nothing of the rest of the graph.

# %%
import numpy as np

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## One neuron
#
# A **neuron** multiplies each input by a **weight**, adds the products and a **bias**, and maps the
# total to a number between 0 and 1 with the **sigmoid** $\sigma$:
#
# $$a = \sigma(W^\top x + b), \qquad W^\top x = W_1 x_1 + W_2 x_2, \qquad
# \sigma(z) = \frac{1}{1 + e^{-z}}$$
#
# The weights and the bias are its **parameters**: the numbers that training adjusts. Suppose that
# for this $x$ we want $a$ to be 1, so the loss is $L = (a - 1)^2$. Here is the forward pass, one op
# to a line.


# %%
def neuron_loss(W, x, b):
    s = W @ x  # for two vectors, @ is Wᵀx
    z = s + b
    a = cg.sigmoid(z)
    r = a - 1
    L = r**2
    return L  # noqa: RET504


def new_inputs():
    W = cg.tensor([1.0, -2.0], requires_grad=True)
    x = cg.tensor([3.0, 2.0])
    b = cg.tensor(1.0, requires_grad=True)
    return W, x, b


W, x, b = new_inputs()
L = neuron_loss(W, x, b)
viz.draw(L)

# %% [markdown]
# ## Upstream × local
#
# Think of yourself as one op, say $a = \sigma(z)$. You are given $\partial L/\partial a$,
# which says how the loss depends on your *output*. That is your **upstream gradient**. You know
# your own local gradient. By the chain rule, their product says how the loss depends on your
# *input*:
#
# $$\frac{\partial L}{\partial z} =
# \underbrace{\frac{\partial L}{\partial a}}_{\text{upstream}} \cdot
# \underbrace{\frac{\partial a}{\partial z}}_{\text{local}}$$
#
# You pass that to the op before you, for which it is the upstream gradient. Backprop is this one
# step, repeated. All we need is each op's local gradient:
#
# | Op | Local gradient | In words |
# |---|---|---|
# | $L = r^2$ | $2r$ | a square scales the upstream gradient by twice its input |
# | $r = a - 1$ | 1 | a shift changes nothing |
# | $a = \sigma(z)$ | $e^{-z}/(1 + e^{-z})^2 = a(1 - a)$ | the output gives the slope |
# | $z = s + b$ | 1 for $s$, and 1 for $b$ | a sum *copies* it to each input |
# | $s = W_1 x_1 + W_2 x_2$ | $x_i$ for $W_i$ | a product scales it by the *other* factor |
#
# Here are both passes in NumPy, with no engine. In code, `dz` is short for $\partial L/\partial z$.
# The backward pass goes through the lines of the forward pass, in reverse.

# %%
W, x, b = np.array([1.0, -2.0]), np.array([3.0, 2.0]), 1.0
s = W @ x
z = s + b
a = 1 / (1 + np.exp(-z))
r = a - 1
L = r**2

dL = 1.0
dr = dL * 2 * r  # L = r**2
da = dr * 1  # r = a - 1
dz = da * a * (1 - a)  # a = sigmoid(z)
ds = dz * 1  # z = s + b
db = dz * 1  # z = s + b
dW = ds * x  # s = W @ x

print(f"dr = {dr:.2f}   da = {da:.2f}   dz = {dz:.2f}   db = {db:.2f}   dW = {dW.tolist()}")

# %% [markdown]
# The engine gets the same numbers. (On the arrow from `W`, δ stands for the upstream gradient.)

# %%
W, x, b = new_inputs()
L = neuron_loss(W, x, b)
L.backward()
assert np.allclose(W.grad, dW) and np.allclose(b.grad, db)
viz.draw(L)

# %% [markdown]
# Notice two things. The backward pass read `r`, `a` and `x`, so the forward pass must *keep* its
# values. And `dz` was computed once but served all three parameters. That sharing is why the whole
# backward pass takes only about twice the work of the forward pass, however many parameters there
# are.
#
# `viz.explain` gives the same steps for any graph. With a learning rate, `lr`, it goes on to the
# **update**: one step of gradient descent, and the loss after it. Step through it with the buttons.

# %%
viz.explain(neuron_loss, *new_inputs(), lr=0.2).stepper()

# %% [markdown]
# Books usually draw a neuron as a circle, with an edge for each weight. This is the same neuron in
# that style. Here δ is the neuron's `dz`, and a weight's gradient is δ times the input on its edge.

# %%
W, x, b = new_inputs()
viz.draw_network(lambda x: cg.sigmoid(W @ x + b), x, 1.0, lr=0.2)

# %% [markdown]
# ## Forks: the shares add up
#
# So far, each value was used once. Here `h` is used twice, by `q` and by `L`: the graph **forks**.


# %%
def forked(x):
    h = 2 * x
    q = h**2
    L = q + h
    return L  # noqa: RET504


x = cg.tensor(1.0, requires_grad=True)
L = forked(x)
L.backward()
viz.draw(L)

# %% [markdown]
# A nudge to $h$ reaches $L$ by two paths. Directly, it is scaled by 1. Through $q$, it is scaled by
# $2h = 4$. Both changes happen, so $L$ moves by 1 + 4 = 5 times the nudge. Each op that used a
# value sends back a **share**, and the value's gradient is the *sum* of its shares.

# %%
h = 2.001  # nudged from 2, where L is 6
moved = (h**2 + h - 6) / 0.001
print(f"L moves {moved:.2f} times as far as h")
assert np.isclose(moved, 1 + 4, atol=0.01)

x = cg.tensor(1.0, requires_grad=True)
viz.explain(forked, x).backward  # only the steps of the backward pass

# %% [markdown]
# So an engine writes `grad += share`, never `grad = share`. It follows that a second backward pass
# adds to whatever the first one left. That is why lesson 1 cleared the gradients after each step.

# %%
w = cg.tensor(1.0, requires_grad=True)
for _ in range(3):
    (5 * w).backward()
    print(w.grad)
assert w.grad == 15

# %% [markdown]
# ## The order matters
#
# Here is the forked graph as a table, and a backward pass that visits the values in any order that
# we like. To *visit* a value is to send its gradient on to its **parents**: the inputs of the op
# that made it.

# %%
local_gradients = {
    "L": {"q": 1, "h": 1},  # L = q + h
    "q": {"h": 4},  # q = h**2, at h = 2
    "h": {"x": 2},  # h = 2 * x
}


def visit_in(order):
    grad = {"L": 1, "q": 0, "h": 0, "x": 0}
    for value in order:
        for parent, local in local_gradients[value].items():
            grad[parent] += grad[value] * local
        print(f"after visiting {value}: {grad}")
    return grad["x"]


assert visit_in(["L", "q", "h"]) == 10  # as in the picture

# %% [markdown]
# `q` and `h` are both one op away from `L`, so it might seem that either could go first.

# %%
assert visit_in(["L", "h", "q"]) == 2

# %% [markdown]
# The gradient of `x` is now 2, which is wrong, and no error was raised. `h` was visited when it had
# only one of its two shares. The other came too late to be passed on.
#
# > Visit a value only after **every** op that used it.
#
# A list in which each value comes after its inputs is a **topological order**. The backward pass
# must follow one in reverse. We always have one: the order in which the forward pass ran,
# since nothing can be used before it is made.
#
# Why not send each share all the way back as soon as it arrives? That gives the right answer, but
# it walks every *path*, and each fork can double their number. This graph has 50 ops and $2^{50}$
# paths, each with a share of 1. At a billion paths a second, they would take 13 days. In
# topological order, it takes 50 visits.

# %%
x = cg.tensor(1.0, requires_grad=True)
y = x
for _ in range(50):
    y = y + y
y.backward()
assert x.grad == 2**50

# %% [markdown]
# ## What to remember
#
# This is the whole algorithm.
#
# 1. Run the forward pass, and keep its values.
# 2. Give the loss the gradient 1, and every other value 0.
# 3. Visit the values in reverse topological order. At each, for each of its parents:
#    **parent's gradient += upstream gradient × local gradient**.
#
# ## Exercises
#
# For more practice, `viz.explain(L).stepper(quiz=True)` asks you for each gradient of any
# graph before it shows it.
#
# **2.1** Somewhere in a large graph stands $p = u \cdot v$, with $u = 3$ and $v = -2$. Nothing else
# uses $u$ or $v$. The upstream gradient $\partial L/\partial p$ is 5. What are the gradients of $u$
# and $v$?

# %%
du = ...
dv = ...

mark("2.1", du, dv)

# %% [markdown]
# **2.2** Draw this graph on paper, and go back through it at $x = 3$, $y = 2$:
#
# $$p = x y, \qquad q = p + x, \qquad L = p\,q$$

# %%
dq = ...
dp = ...
dx = ...
dy = ...

mark("2.2", dq, dp, dx, dy)

# %% [markdown]
# **2.3** These five lines of a forward pass have been shuffled. List the five names in an order in
# which the backward pass may visit them, as in `["L", ...]`.
#
# ```text
# c = a * d
# L = a + b
# a = x * x
# b = c + d
# d = exp(a)
# ```

# %%
order = ...

mark("2.3", order)

# %% [markdown]
# **2.4** The function $z\,\sigma(z)$, called SiLU, often takes the sigmoid's place in today's
# networks. Write the backward pass of a neuron that uses it. The forward pass gives you the values
# that it kept, as its **cache**, and the number `dout` is the upstream gradient. `W` and `x` are
# NumPy vectors. Return `dW, dx, db`.


# %%
def neuron_forward(W, x, b):
    z = W @ x + b
    a = 1 / (1 + np.exp(-z))
    out = z * a
    return out, (W, x, z, a)


def neuron_backward(dout, cache):
    W, x, z, a = cache
    raise NotImplementedError


mark("2.4", neuron_forward, neuron_backward)
