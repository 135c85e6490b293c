# %% [markdown]
# # 4. The perceptron, XOR, and the multi-layer perceptron
#
# We can now get the gradient of any formula. Which formula should we train? We start with one
# neuron, find a problem of four points that it can never solve, and then solve it with more.
#
# **The idea of this lesson:** one neuron can only draw a straight line. Layers of neurons, with a
# nonlinear function between them, can draw curves.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## Three activations
#
# A **perceptron** is lesson 2's neuron, $a = f(W^\top x + b)$, with any function $f$ in the
# sigmoid's place. $f$ is its **activation**. Here are three, each with its local gradient, which we
# let `backward()` find. ReLU is short for *rectified linear unit*.

# %%
activations = {"identity": lambda z: z, "sigmoid": cg.sigmoid, "relu": cg.relu}

fig, axes = plt.subplots(1, 3, figsize=(9, 2.6), layout="constrained")
for ax, (name, f) in zip(axes, activations.items()):
    z = cg.linspace(-4, 4, 200, requires_grad=True)
    f(z).sum().backward()  # each z affects one term of the sum, so it gets its own slope
    ax.plot(z.detach(), f(z).detach(), label="f(z)")  # detach() gives the values without the graph
    ax.plot(z.detach(), z.grad, "--", label="local gradient")
    ax.set(title=name, xlabel="z", ylim=(-1, 2))
axes[1].legend()
plt.show()

# %% [markdown]
# | Activation | $f(z)$ | Local gradient | What happens to the upstream gradient |
# |---|---|---|---|
# | identity | $z$ | 1 | it passes |
# | sigmoid | $1/(1 + e^{-z})$ | $a(1 - a)$ | it shrinks to a quarter or less |
# | ReLU | $\max(0, z)$ | 1 if $z > 0$, else 0 | it passes or is blocked |
#
# ## Training a perceptron
#
# The task: answer 1 if both inputs are 1, and 0 otherwise. That is logical AND. Each row of `x` is
# one **example**, and `y` holds the **labels**, the answers that we want. The loss is the **mean
# squared error** over the examples.
#
# `train` is lesson 1's loop, with two conveniences. A **module**, such as `nn.Perceptron`, makes
# its own parameters, at random. An **optimizer** clears their gradients and takes the step.
# `optim.SGD` is plain gradient descent; lesson 7 explains its name.

# %%
x = cg.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
y_and = cg.tensor([0, 0, 0, 1])


def train(model, x, y, learning_rate, steps=600):
    optimizer = optim.SGD(model.parameters(), lr=learning_rate)
    losses = []
    for _ in range(steps):
        a = model(x)[:, 0]  # one row for each example, and one column for each output
        loss = ((a - y) ** 2).mean()
        optimizer.zero_grad()  # p.grad = None, for each parameter p
        loss.backward()
        optimizer.step()  # p -= learning_rate * p.grad
        losses.append(loss.item())
    return losses


def accuracy(model, x, y):
    answers = model(x)[:, 0] > 0.5
    return (answers == y).float().mean().item()


# %% [markdown]
# We read an output above 0.5 as the answer 1. The place where the answer changes is the **decision
# boundary**.

# %%
fig, axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
for ax, (name, learning_rate) in zip(axes, [("identity", 0.1), ("sigmoid", 3), ("relu", 0.1)]):
    perceptron = nn.Perceptron(2, activation=name)
    for parameter in perceptron.parameters():
        nn.init.constant_(parameter, 0.5)  # the same start for all three; see exercise 4.2
    train(perceptron, x, y_and, learning_rate)
    assert accuracy(perceptron, x, y_and) == 1
    viz.plot_decision_boundary(perceptron, x, y_and, threshold=0.5, ax=ax)
    ax.set_title(name, loc="left")
plt.show()

# %% [markdown]
# All three learn AND, and all three boundaries are straight. They must be. None of the activations
# ever goes down, so the output passes 0.5 where $z$ passes one fixed number $c$. And
# $W_1 x_1 + W_2 x_2 + b = c$ is the equation of a line. The weights turn it, and the bias moves it.
#
# ## XOR
#
# Now answer 1 if *exactly one* input is 1. That is exclusive or, XOR.

# %%
y_xor = cg.tensor([0, 1, 1, 0])
cg.manual_seed(0)  # the same random numbers at every run
perceptron = nn.Perceptron(2, activation="sigmoid")
perceptron_losses = train(perceptron, x, y_xor, learning_rate=3)

assert np.isclose(perceptron_losses[-1], 0.25, atol=0.001)
perceptron(x).detach()

# %% [markdown]
# It answers 0.5 to everything, and no amount of training will get all four right. To see why, add
# up $z$ at the two corners labelled 1, and then at the two labelled 0:
#
# $$z(0, 1) + z(1, 0) = W_1 + W_2 + 2b = z(0, 0) + z(1, 1)$$
#
# The sums are equal, so the first two cannot both be above $c$ while the other two are below it.
#
# ## More layers are not enough
#
# A **layer** is several neurons side by side, which read the same inputs. Put each neuron's weights
# in one row of a matrix $W$. The **matrix product** $Wx$, written `W @ x`, multiplies each row by
# $x$ and adds up. So it gives every neuron's weighted sum at once:
#
# $$\begin{bmatrix} 1 & 2 \\ 0 & -1 \\ 3 & 1 \end{bmatrix} \begin{bmatrix} 10 \\ 1 \end{bmatrix} =
# \begin{bmatrix} 1 \cdot 10 + 2 \cdot 1 \\ 0 \cdot 10 - 1 \cdot 1 \\ 3 \cdot 10 + 1 \cdot 1
# \end{bmatrix} = \begin{bmatrix} 12 \\ -1 \\ 31 \end{bmatrix}$$
#
# For two matrices, entry $(i, j)$ of `A @ B` is row $i$ of `A` times column $j$ of `B`. The
# **transpose** `W.T` turns the rows of `W` into columns. So if the examples are the rows of `x`,
# then `x @ W.T` has a row for each example and a column for each neuron.

# %%
W = cg.tensor([[1.0, 2.0], [0.0, -1.0], [3.0, 1.0]])
assert (W @ cg.tensor([10.0, 1.0])).tolist() == [12, -1, 31]
x @ W.T

# %% [markdown]
# `nn.Linear(2, 4)` is a layer of four neurons with two inputs each, and no activation. It is called
# **fully connected**, since every neuron reads every input. `nn.Sequential` feeds each module's
# output to the next, here to one more neuron:

# %%
cg.manual_seed(0)
stack = nn.Sequential(nn.Linear(2, 4), nn.Linear(4, 1))
stack_losses = train(stack, x, y_xor, learning_rate=0.2)
assert np.isclose(stack_losses[-1], 0.25, atol=0.001)

# %% [markdown]
# No better. A weighted sum of weighted sums is just another weighted sum, so the two layers compute
# the same as one perceptron. We can compute its weights:

# %%
first, second = stack
W = second.weight @ first.weight  # a layer's weight has one row for each neuron
b = second.weight @ first.bias + second.bias

cg.manual_seed(0)
anywhere = cg.randn(100, 2)  # 100 random points
assert cg.allclose(stack(anywhere), anywhere @ W.T + b, atol=1e-5)

# %% [markdown]
# ## The multi-layer perceptron
#
# Between the layers, put a **nonlinear** activation: one whose graph is not a straight line. Now
# one layer cannot replace them. That is a **multi-layer perceptron**, or MLP. The layer in the
# middle is called **hidden**, since no label says what it should output. Its upstream gradient
# comes from the layer after it.
#
# We use two hidden neurons, and $\tanh$, the sigmoid that runs from −1 to 1. Here is the network on
# one example, before any training. Each neuron shows its value, and δ, the gradient of its weighted
# sum. Each edge shows its weight, the weight's gradient, and the weight after one update.


# %%
def new_mlp():
    cg.manual_seed(1)
    return nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1))


viz.draw_network(new_mlp(), [1.0, 1.0], [0.0], lr=0.15)

# %% [markdown]
# Every weight has a gradient, the hidden ones too. So we can use the same `train`.

# %%
mlp = new_mlp()
mlp_losses = train(mlp, x, y_xor, learning_rate=0.15)
assert accuracy(mlp, x, y_xor) == 1

viz.plot_losses({"perceptron": perceptron_losses, "no activation": stack_losses, "MLP": mlp_losses})
plt.ylim(0, 0.4)
plt.show()

# %% [markdown]
# How does it do it? The last neuron can still only draw a line. But it draws it among the *hidden
# layer's outputs*, and the hidden layer has learnt to move the four points until a line separates
# them. Here it has put the two points labelled 1 almost on top of each other.

# %%
hidden_layer, last_neuron = mlp[:2], mlp[2]
h = hidden_layer(x).detach()
assert cg.allclose(h[1], h[2], atol=0.05)

fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
viz.plot_decision_boundary(mlp, x, y_xor, threshold=0.5, ax=left)
viz.plot_decision_boundary(last_neuron, h, y_xor, threshold=0.5, ax=right)
left.set_title("the inputs", loc="left")
right.set_title("the hidden layer", loc="left")
right.set(xlabel="$h_1$", ylabel="$h_2$")
plt.show()

# %% [markdown]
# Two hidden neurons are the fewest that can solve XOR, and from some random starts they get stuck.
# More neurons make training more reliable, and allow more complex boundaries.
#
# `nn.MLP([2, 16, 1], activation="relu")` is short for such a `Sequential`, with 16 hidden ReLUs.
# Each can bend the boundary along one line. Their number is the layer's **width**. One run can be
# lucky, so we train each width from three random starts, or **seeds**. Of the learning rates 0.1,
# 0.2 and 0.4, none is better than 0.2 for either width.

# %%
points, labels = datasets.moons(200, noise=0.1, seed=0)
scores = {3: [], 16: []}

fig, axes = plt.subplots(2, 3, figsize=(9, 5.4), sharex=True, sharey=True, layout="constrained")
for row, width in zip(axes, scores):
    for seed, ax in enumerate(row):
        cg.manual_seed(seed)
        model = nn.MLP([2, width, 1], activation="relu")
        train(model, points, labels, learning_rate=0.2, steps=500)
        scores[width].append(accuracy(model, points, labels))
        viz.plot_decision_boundary(model, points, labels, threshold=0.5, ax=ax)
        ax.set_title(f"width {width}, seed {seed}: {scores[width][-1]:.0%} right", loc="left")
plt.show()

assert max(scores[3]) < 0.9 and min(scores[16]) > 0.97

# %% [markdown]
# With each seed, the narrow network gets stuck with a boundary that is nearly straight, and the
# wide one finds the curve.
#
# ## What to remember
#
# - A perceptron's boundary is straight, with any of these activations. So it cannot learn XOR.
# - Linear layers in a row are one linear layer. The activation between them is what adds power.
# - Hidden layers learn to move the examples to where a line can separate them.
# - The training loop is the same for every model: forward, clear, backward, step.
#
# ## Exercises
#
# **4.1** Choose, by hand, two weights and a bias for NAND, the opposite of AND: $W^\top x + b$ must
# be below 0 at $(1, 1)$, and above 0 at the other three corners.

# %%
W = [..., ...]
b = ...

mark("4.1", W, b)

# %% [markdown]
# **4.2** A ReLU perceptron can *die*. Choose weights and a bias, none of them 0, from which it will
# never learn AND, because every gradient is exactly 0 although the loss is not.

# %%
W = [..., ...]
b = ...

mark("4.2", W, b)

# %% [markdown]
# **4.3** Solve XOR by hand, with two hidden ReLUs. The output must be exactly 0, 1, 1, 0:
#
# $$h_1 = \max(0,\ U^\top x + c_1), \qquad h_2 = \max(0,\ V^\top x + c_2), \qquad
# \text{output} = W_1 h_1 + W_2 h_2$$

# %%
U, c1 = [..., ...], ...
V, c2 = [..., ...], ...
W = [..., ...]

mark("4.3", U, c1, V, c2, W)

# %% [markdown]
# **4.4** The marker has 200 points in the square from −1 to 1, labelled 1 inside a circle and 0
# outside it. Make a model, train it on them, and return it. It must get 90% of *new* points right,
# as `accuracy` counts them. You may call `train`.


# %%
def learn_circle(points, labels):
    raise NotImplementedError


mark("4.4", learn_circle)
