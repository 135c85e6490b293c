# %% [markdown]
# # 5. Gradients of tensors
#
# Your engine has one node for each number. A layer of 1,000 neurons with 1,000 inputs would need
# two million nodes for each example. Real engines have one node for each *array*, and let NumPy do
# the loops. How does upstream × local work then?
#
# **The idea of this lesson:** for arrays, the local gradient is a matrix, the Jacobian. Backprop
# multiplies by it without ever building it.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
import chalkgrad.nn.functional as F
from chalkgrad import datasets, viz
from chalkgrad.autograd.functional import jacobian
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## The Jacobian
#
# The loss is still one number. So the gradient of an array holds one derivative for each entry:
# **a gradient has the shape of its tensor**.
#
# An op from a vector $x$ to a vector $y$ has a local gradient for each pair of an output and an
# input. The table of them all, $J_{ij} = \partial y_i / \partial x_j$, is its **Jacobian**. Here
# are three, found by the engine's `jacobian`. We meet the last, softmax, below.

# %%
x = cg.tensor([1.0, -0.5, 0.0, 1.5])
A = cg.tensor([[1.0, 2.0, 0.0, -1.0], [0.0, -2.0, 1.0, 1.0], [2.0, 0.0, -1.0, 0.0]])
ops = {"A @ x": lambda x: A @ x, "sigmoid(x)": cg.sigmoid, "softmax(x)": lambda x: x.softmax(0)}

fig, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for ax, (name, op) in zip(axes, ops.items()):
    J = jacobian(op, x).numpy()
    ax.imshow(J, cmap="RdBu_r", vmin=-2 * abs(J).max(), vmax=2 * abs(J).max())
    for (i, j), entry in np.ndenumerate(J):
        ax.text(j, i, f"{round(entry, 2) + 0:g}", ha="center", va="center")
    ax.set(title=name, xlabel="input j", ylabel="output i", xticks=range(4), yticks=range(len(J)))
plt.show()

# %% [markdown]
# An input $x_j$ may be used by every output. That is a fork, so its shares add up, down column $j$:
#
# $$\frac{\partial L}{\partial x_j} = \sum_i \frac{\partial L}{\partial y_i}\, J_{ij}
# \qquad\text{or, in code,}\qquad \texttt{dx = dy @ J}$$
#
# It is still upstream × local, and the × is now a matrix product. To test it, we give `backward` an
# upstream gradient of our own, as if it had come from a loss further on.


# %%
def engine_gradient(op, x, upstream):
    x = x.detach().requires_grad_()  # a new leaf, with the same values
    op(x).backward(upstream)
    return x.grad


def same(a, b):
    return a.shape == b.shape and np.allclose(a, b, atol=1e-5)


cg.manual_seed(0)
for op in ops.values():
    dy = cg.randn(op(x).shape)
    assert same(engine_gradient(op, x, dy), dy @ jacobian(op, x))

# %% [markdown]
# But a Jacobian is huge. For 100 examples of 1,000 numbers each, in and out, it has $10^{10}$
# entries, which is 40 GB. So for each op we look for a *rule*: a short way to get `dy @ J`.
#
# ## Entry by entry: the sigmoid
#
# Each output of the sigmoid depends on one input, so its Jacobian is 0 off the diagonal. The sum
# has one term left, and the rule is lesson 2's, entry by entry. The same holds for ReLU,
# $\tanh$ and every such op.

# %%
a, da = cg.sigmoid(x), cg.tensor([0.3, -1.0, 2.0, 0.5])
assert same(engine_gradient(cg.sigmoid, x, da), da * a * (1 - a))

# %% [markdown]
# ## The matrix product
#
# A layer computes $Y = XW$. $X$ has a row for each example, and $W$ a column for each neuron.
# (`nn.Linear` stores $W^\top$.) One entry of the result is
#
# $$Y_{nk} = \sum_j X_{nj} W_{jk}$$
#
# The weight $W_{jk}$ is used by every example $n$, in $Y_{nk}$, with the local gradient $X_{nj}$.
# The input $X_{nj}$ is used by every neuron $k$, with the local gradient $W_{jk}$. Add up the
# shares, and each sum turns out to be a matrix product:
#
# $$\frac{\partial L}{\partial W_{jk}} = \sum_n X_{nj} \frac{\partial L}{\partial Y_{nk}}
# \qquad\text{so}\qquad \texttt{dW = X.T @ dY}$$
#
# $$\frac{\partial L}{\partial X_{nj}} = \sum_k \frac{\partial L}{\partial Y_{nk}} W_{jk}
# \qquad\text{so}\qquad \texttt{dX = dY @ W.T}$$
#
# As with numbers, each factor gets the upstream gradient times the *other* factor. If you forget
# where the transpose goes, give all the sizes different values: only one way fits.

# %%
cg.manual_seed(0)
X, W, dY = cg.randn(5, 3), cg.randn(3, 2), cg.randn(5, 2)
assert same(engine_gradient(lambda W: X @ W, W, dY), X.T @ dY)  # (3, 5) @ (5, 2) is (3, 2)
assert same(engine_gradient(lambda X: X @ W, X, dY), dY @ W.T)  # (5, 2) @ (2, 3) is (5, 3)

# %% [markdown]
# ## Broadcasting is a fork
#
# In `Y + b`, NumPy **broadcasts** the bias: it uses the same `b` for every row. A value that is
# used many times gets the sum of its shares, so `db = dZ.sum(axis=0)`. Check it in the picture.

# %%
Y = cg.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], requires_grad=True)
b = cg.tensor([10.0, 20.0], requires_grad=True)
Z = Y + b
dZ = cg.tensor([[1.0, 0.0], [2.0, -1.0], [4.0, -2.0]])
Z.backward(dZ)
assert same(b.grad, dZ.sum(axis=0))
viz.draw(Z)

# %% [markdown]
# It works the other way too. **What is copied going forward is summed going back, and what is
# summed going forward is copied going back.**

# %%
Y, upstream = cg.ones(3, 2), cg.tensor([7.0, -3.0])
assert same(engine_gradient(lambda Y: Y.sum(axis=0), Y, upstream), cg.stack([upstream] * 3))

# %% [markdown]
# ## The L2 loss
#
# To predict *numbers*, we use the squared distance from the targets $T$, averaged over the $N$
# examples. Its gradient is the error itself, scaled:
#
# $$L = \frac{1}{N} \sum_{n,k} (Y_{nk} - T_{nk})^2, \qquad
# \frac{\partial L}{\partial Y} = \frac{2}{N} (Y - T)$$
#
# `F` holds the layers and losses of `nn` as plain functions. Its `mse_loss`, the mean squared
# error, divides by the number of entries in place of $N$.

# %%
cg.manual_seed(0)
Y, T = cg.rand(3, 2), cg.rand(3, 2)
dY = 2 / len(Y) * (Y - T)
assert same(engine_gradient(lambda Y: ((Y - T) ** 2).sum() / len(Y), Y, cg.tensor(1.0)), dY)
assert same(engine_gradient(lambda Y: F.mse_loss(Y, T), Y, cg.tensor(1.0)), dY / 2)  # 2 columns

# %% [markdown]
# We now have every rule for a layer of sigmoid neurons. `viz.to_numpy` writes out the backward pass
# that the engine runs: find each rule in it.


# %%
def layer_loss(X, W, b, T):
    Z = X @ W + b
    Y = cg.sigmoid(Z)
    error = Y - T
    return (error**2).sum() / len(X)


X, W, b = (cg.ones(shape, requires_grad=True) for shape in [(5, 3), (3, 2), (2,)])
viz.to_numpy(layer_loss, X=X, W=W, b=b, T=cg.ones(5, 2))

# %% [markdown]
# ## Softmax and cross-entropy
#
# To choose among *classes*, a network gives each class a score $z_i$, also called a **logit**.
# **Softmax** turns the scores into probabilities, which are positive and add up to 1. The quotient
# rule gives its Jacobian:
#
# $$p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}, \qquad
# \frac{\partial p_i}{\partial z_j} =
# \begin{cases} p_i (1 - p_i) & i = j \\ -p_i\, p_j & i \ne j \end{cases}$$
#
# Raising one score takes probability from all the others, which is why its Jacobian in the first
# picture is full. Adding one number to *all* the scores changes nothing, so code subtracts the
# largest, and $e^z$ cannot overflow.

# %%
z = cg.tensor([2.0, 1.0, -1.0])
p = z.softmax(0)  # along axis 0
assert same(jacobian(lambda z: z.softmax(0), z), cg.diag(p) - cg.outer(p, p))
assert same((z + 1000).softmax(0), p)
p

# %% [markdown]
# The **cross-entropy** loss is $-\log p_c$, where $c$ is the right class. It is 0 if the network is
# sure and right, and grows without limit as $p_c$ falls. Write it in terms of the scores, and the
# gradient is simple:
#
# $$L = -z_c + \log \sum_k e^{z_k}, \qquad
# \frac{\partial L}{\partial z_j} = p_j - \begin{cases} 1 & j = c \\ 0 & j \ne c \end{cases}$$
#
# That is $p - y$, where $y$ is the label as a **one-hot** vector: 1 at the right class, 0
# elsewhere. So softmax and the logarithm are computed as one op. `F.cross_entropy` takes *scores*,
# never probabilities, with a row for each example, and averages over the rows.

# %%
scores = cg.tensor([[2.0, 1.0, -1.0]], requires_grad=True)
label = cg.tensor([1])
L = F.cross_entropy(scores, label)
L.backward()
assert same(scores.grad[0], scores[0].softmax(0).detach() - cg.tensor([0, 1, 0]))
viz.draw(L)

# %% [markdown]
# Why not the L2 loss on the probabilities? Take two classes, with the scores $z$ and 0, where the
# first is right. Its probability is then $\sigma(z)$. Where $z$ is far below 0, the network is sure
# and wrong. There the sigmoid is flat, so the L2 loss gives almost no gradient, just where most
# is needed. The cross-entropy still has a slope of −1 there.

# %%
z = cg.linspace(-8, 8, 200)
losses = {
    "cross-entropy": lambda z: -cg.sigmoid(z).log(),
    "L2": lambda z: (cg.sigmoid(z) - 1) ** 2,
}
slopes = {name: engine_gradient(loss, z, cg.ones(200)) for name, loss in losses.items()}
assert slopes["cross-entropy"][0] < -0.99 and slopes["L2"][0] > -0.001

fig, (left, right) = plt.subplots(1, 2, figsize=(8, 2.8), layout="constrained")
for name, style in zip(losses, ["-", "--"]):
    left.plot(z, losses[name](z), style, label=name)
    right.plot(z, slopes[name], style)
left.set(title="loss", xlabel="score of the right class")
right.set(title="its gradient", xlabel="score of the right class")
left.legend()
plt.show()

# %% [markdown]
# ## All together, with no engine
#
# These rules are enough to train a real network in plain NumPy. It reads handwritten digits of 8 ×
# 8 pixels: 64 inputs, 32 hidden sigmoids, and 10 scores. (The digits were collected by E. Alpaydin
# and C. Kaynak, and are used under CC BY 4.0.)


# %%
def forward(X, W1, b1, W2, b2):
    H = 1 / (1 + np.exp(-(X @ W1 + b1)))
    return H @ W2 + b2, H


def gradients(X, y, W1, b1, W2, b2):
    Z, H = forward(X, W1, b1, W2, b2)
    P = np.exp(Z - Z.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)

    dZ = (P - np.eye(10)[y]) / len(X)  # cross-entropy, averaged; np.eye(10)[y] is one-hot
    dW2, db2 = H.T @ dZ, dZ.sum(axis=0)  # Z = H @ W2 + b2
    dH = dZ @ W2.T
    dS = dH * H * (1 - H)  # H = sigmoid(S)
    dW1, db1 = X.T @ dS, dS.sum(axis=0)  # S = X @ W1 + b1
    return dW1, db1, dW2, db2


images, labels = datasets.digits(train=True)
X_train, y_train = images.reshape(-1, 64).double().numpy(), labels.numpy()  # X in float64
rng = np.random.default_rng(0)
start = [rng.normal(0, 0.3, shape) for shape in [(64, 32), (32,), (32, 10), (10,)]]

# %% [markdown]
# Before we trust it, we compare all four gradients with the engine's. Then we train, and test on
# digits that the network has not seen.

# %%
W1, b1, W2, b2 = tensors = [cg.tensor(p, requires_grad=True) for p in start]
F.cross_entropy(cg.sigmoid(X_train @ W1 + b1) @ W2 + b2, cg.tensor(y_train)).backward()
assert all(same(t.grad, ours) for t, ours in zip(tensors, gradients(X_train, y_train, *start)))

parameters = [p.copy() for p in start]
for _ in range(200):
    for parameter, gradient in zip(parameters, gradients(X_train, y_train, *parameters)):
        parameter -= 2.0 * gradient

images, labels = datasets.digits(train=False)
guesses = forward(images.reshape(-1, 64).numpy(), *parameters)[0].argmax(axis=1)
accuracy = np.mean(guesses == labels.numpy())
assert accuracy > 0.94

fig, axes = plt.subplots(1, 12, figsize=(9, 1.4), layout="constrained")
for ax, image, guess in zip(axes, images, guesses):
    ax.imshow(image[0], cmap="gray_r")
    ax.set(title=str(guess), xticks=[], yticks=[])
fig.suptitle(f"The network's guesses. It gets {accuracy:.0%} of {len(images)} new digits right.")
plt.show()

# %% [markdown]
# ## What to remember
#
# | Forward | Backward |
# |---|---|
# | `Y = f(X)`, entry by entry | `dX = dY * f'(X)` |
# | `Y = X @ W` | `dX = dY @ W.T` and `dW = X.T @ dY` |
# | broadcast along an axis | sum along that axis |
# | sum along an axis | broadcast along that axis |
# | L2 loss of `Y` | `dY = 2 * (Y - T) / N` |
# | cross-entropy of the scores `Z` | `dZ = (softmax(Z) - one_hot(y)) / N` |
#
# ## Exercises
#
# As in exercise 2.4, a forward pass returns its output and a cache. The backward pass takes the
# upstream gradient and that cache, and returns a gradient for each input. Use NumPy only.
#
# **5.1** An op takes $(x_1, x_2, x_3)$ to $(x_1 x_2,\ x_2 + x_3^2)$. On paper, find its Jacobian at
# $x = (2, 3, -1)$, as a list of rows. Then find `dx` for the upstream gradient `dy = [1, 10]`.

# %%
J = ...
dx = ...

mark("5.1", J, dx)

# %% [markdown]
# **5.2** Many books put the examples in *columns*. Then `X` has the shape (inputs, N), `W`
# (neurons, inputs) and `b` (neurons, 1). Return `dW, dX, db`.


# %%
def columns_forward(W, X, b):
    return W @ X + b, (W, X)


def columns_backward(dZ, cache):
    raise NotImplementedError


mark("5.2", columns_forward, columns_backward)

# %% [markdown]
# **5.3** Write the backward pass of softmax by itself, for a row of scores for each example. Put
# the Jacobian above into $\sum_i (\partial L/\partial p_i)\, J_{ij}$, and simplify until you need
# neither a loop nor the Jacobian.


# %%
def softmax_forward(Z):
    P = np.exp(Z - Z.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)
    return P, P


def softmax_backward(dP, P):
    raise NotImplementedError


mark("5.3", softmax_forward, softmax_backward)

# %% [markdown]
# **5.4** **Logistic regression** is one sigmoid neuron with the cross-entropy loss. `X` has the
# shape (N, inputs), `w` (inputs,), and `y` holds N labels, 0 or 1. Return `loss, dw`, where
#
# $$a = \sigma(Xw), \qquad
# L = -\frac{1}{N} \sum_n \big(y_n \log a_n + (1 - y_n) \log (1 - a_n)\big)$$


# %%
def logistic_loss(w, X, y):
    raise NotImplementedError


mark("5.4", logistic_loss)
