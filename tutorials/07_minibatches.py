# %% [markdown]
# # 7. Minibatches and optimisers
#
# So far, each step of gradient descent has read every example. With a million examples, that is a
# long wait for one small step. Yet a few dozen of them already tell roughly which way is downhill.
#
# **The idea of this lesson:** many rough steps get further than a few exact ones.

# %%
import time

import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401
from chalkgrad.utils.data import DataLoader, TensorDataset

cg.manual_seed(0)
images, y = datasets.digits(train=True)
x = images.flatten(1)  # 1,442 rows of 64 pixels

# %% [markdown]
# ## Every example has a gradient of its own
#
# The loss is a mean over the $N$ examples, so its gradient is a mean too:
#
# $$L = \frac{1}{N} \sum_i L_i \qquad\qquad \nabla L = \frac{1}{N} \sum_i \nabla L_i$$
#
# Here $\nabla L$ stands for all the parameters' gradients together. The terms $\nabla L_i$ are the
# **per-sample gradients**. `backward()` gives only their mean; `nn.per_sample_grads` keeps them
# apart. Take one linear layer, with a row of 64 weights for each of the ten digits.

# %%
layer = nn.Linear(64, 10)
F.cross_entropy(layer(x), y).backward()
each = nn.per_sample_grads(layer, F.cross_entropy, x, y)["weight"]

assert cg.allclose(each.mean(0), layer.weight.grad, atol=1e-5)
each.shape

# %% [markdown]
# One row of weights scores "this is a 0". It has a weight for each pixel, so we can show it as a
# picture. Here is the step that each of six examples asks of that row: minus its gradient. Red
# means "raise this weight", and blue "lower it".

# %%
fig, axes = plt.subplots(1, 7, figsize=(9, 1.8))
for ax, i in zip(axes, [0, 1, 2, 3, 4, 10]):
    ax.imshow(-each[i, 0].reshape(8, 8), cmap="RdBu_r", vmin=-0.3, vmax=0.3)
    ax.set(title=f"a {y[i].item()}", xticks=[], yticks=[])
axes[-1].imshow(-5 * layer.weight.grad[0].reshape(8, 8), cmap="RdBu_r", vmin=-0.3, vmax=0.3)
axes[-1].set(title="mean × 5", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# Each 0 says "look more like me", and the others say, more quietly, "look less like me". The full
# gradient is the result of that vote.
#
# ## A minibatch is an opinion poll
#
# To predict a vote, ask a few voters at random. A **minibatch** is a random handful of $B$
# examples, and $B$ is the **batch size**. Its gradient is right on average. How far off is a
# typical one? Think of a gradient's entries as one long vector, and measure the error by its
# length, or **norm**: the root of the sum of the squares.

# %%
gradients = each.flatten(1).numpy()
full = gradients.mean(0)
rng = np.random.default_rng(0)


def typical_error(batch_size):
    polls = [rng.choice(gradients, batch_size).mean(0) for _ in range(30)]
    return np.linalg.norm(polls - full, axis=1).mean()


sizes = np.array([1, 4, 16, 64, 256, 1024])
errors = np.array([typical_error(size) for size in sizes])

fig, ax = plt.subplots(figsize=(6, 3.5))
ax.loglog(sizes, errors, "o", label="measured")
ax.loglog(sizes, errors[0] / np.sqrt(sizes), label=r"falling as $1/\sqrt{B}$")
ax.axhline(np.linalg.norm(full), color="grey", linestyle=":", label="length of the full gradient")
ax.set(xlabel="batch size B", ylabel="error of the minibatch's gradient")
ax.legend()
plt.show()

assert np.allclose(errors[:-1] / errors[1:], 2, rtol=0.15)

# %% [markdown]
# Four times the work only halves the error. That is a poor bargain, so we spend the work on more
# steps instead. Even an error as long as the gradient itself is bearable: it points a new way at
# each step, so the errors largely cancel, while the true gradient adds up.
#
# ## Stochastic gradient descent
#
# Shuffle the examples, cut them into minibatches, and take a step on each. This is **stochastic
# gradient descent**, or SGD. One pass through all the examples is an **epoch**. A `TensorDataset`
# pairs each example with its label, and a `DataLoader` shuffles and cuts it afresh for each epoch.
# The three lines that take a step are the same as ever; the rest keeps a log, with the clock
# running only during those three.


# %%
def train(data, batch_size, lr, epochs):
    cg.manual_seed(0)  # every run starts from the same weights
    model = nn.MLP([64, 32, 10], activation="relu")
    optimizer = optim.SGD(model.parameters(), lr=lr)
    loader = DataLoader(data, batch_size=batch_size, shuffle=True)
    log = {"steps": [], "epochs": [], "seconds": [], "loss": []}
    steps = seconds = 0

    for _ in range(epochs):
        for x_batch, y_batch in loader:
            start = time.perf_counter()
            optimizer.zero_grad()
            F.cross_entropy(model(x_batch), y_batch).backward()
            optimizer.step()
            seconds += time.perf_counter() - start

            steps += 1
            if steps == 2 ** len(log["steps"]):  # steps 1, 2, 4, 8, ...
                log["steps"].append(steps)
                log["epochs"].append(steps / len(loader))
                log["seconds"].append(seconds)
                log["loss"].append(F.cross_entropy(model(x), y).item())  # on all the examples
    return log


# %% [markdown]
# Let three batch sizes race. Noisier gradients need smaller steps, so each has its own learning
# rate. Who wins depends on what we count.

# %%
data = TensorDataset(x, y)
runs = {
    "full batch": train(data, batch_size=len(data), lr=0.7, epochs=256),
    "batches of 32": train(data, batch_size=32, lr=0.3, epochs=23),
    "batches of 1": train(data, batch_size=1, lr=0.03, epochs=3),
}


def plot_race(runs, ax, by):
    for name, log in runs.items():
        ax.loglog(log[by], log["loss"], ".-", label=name)
    ax.set(xlabel=by, title=f"counting {by}")


fig, axes = plt.subplots(1, 3, figsize=(10, 3.3), sharey=True, layout="constrained")
for ax, by in zip(axes, ["steps", "epochs", "seconds"]):
    plot_race(runs, ax, by)
axes[0].set(ylabel="loss")
axes[0].legend()
plt.show()


# %%
def cost(log, by):
    """About how much a run had spent when its loss fell to 0.4."""
    best_so_far = np.minimum.accumulate(log["loss"])
    return np.interp(0.4, best_so_far[::-1], log[by][::-1])


whole, some, one = runs.values()
assert cost(whole, "steps") < cost(some, "steps") < cost(one, "steps")
assert cost(whole, "epochs") > cost(some, "epochs") > cost(one, "epochs")

# %% [markdown]
# - **By steps**, the full batch wins: each of its steps is the best informed.
# - **By epochs**, the order is reversed. For one reading of the data, the full batch takes 1 step,
#   batches of 32 take 46, and batches of 1 take 1,442.
# - **By the clock**, the picture depends on your computer. Usually batches of 1 come last. A step
#   has a fixed cost, and one matrix product on 32 rows is far quicker than 32 products on one row.
#
# On so few examples, the full batch can hold its own by the clock. But large data sets are full of
# examples that resemble each other. To see what that does, take the extreme case: 10 copies of each
# digit. The full gradient is just what it was, for 10 times the arithmetic. A minibatch costs no
# more than before.

# %%
copies = TensorDataset(x.repeat(10, 1), y.repeat(10))
large_runs = {
    "full batch": train(copies, batch_size=len(copies), lr=0.7, epochs=64),
    "batches of 32": train(copies, batch_size=32, lr=0.3, epochs=1),
}
fig, ax = plt.subplots(figsize=(6, 3.3))
plot_race(large_runs, ax, "seconds")
ax.set(title=f"{len(copies):,} examples", ylabel="loss")
ax.legend()
plt.show()

# The copies taught the full batch nothing. SGD is far ahead before its first epoch is over.
assert np.allclose(large_runs["full batch"]["loss"][:4], whole["loss"][:4], atol=1e-3)
assert cost(large_runs["batches of 32"], "epochs") < 1

# %% [markdown]
# ## Narrow valleys
#
# Even the exact gradient can point a poor way. This loss has two weights, and is 25 times as curved
# across its valley as along it:
#
# $$L = \tfrac{1}{2} (w_1^2 + 25\, w_2^2)$$
#
# A step multiplies $w_2$ by $1 - 25\eta$, where $\eta$ is the learning rate. So above
# $\eta = 2/25 = 0.08$, each step overshoots by more than the last. Below it, $w_1$ shrinks by less
# than 8% a step. The steep direction sets the limit, and the gentle one pays for it.


# %%
def valley(w):
    return (w[0] ** 2 + 25 * w[1] ** 2) / 2


def descend(kind, steps=30, **settings):
    """The points that an optimiser visits on its way down the valley."""
    w = cg.tensor([-5.0, 1.0], requires_grad=True)
    optimizer = kind([w], **settings)
    path = [w.tolist()]
    for _ in range(steps):
        optimizer.zero_grad()
        valley(w).backward()
        optimizer.step()
        path.append(w.tolist())
    return np.array(path)


view = ((-5.5, 1.5), (-1.5, 1.5))
paths = {"η = 0.075": descend(optim.SGD, lr=0.075), "η = 0.02": descend(optim.SGD, lr=0.02)}
viz.plot_paths(valley, paths, limits=view, resolution=40)
plt.show()

too_bold = descend(optim.SGD, lr=0.09)
assert valley(too_bold[-1]) > 1000 * valley(too_bold[0])

# %% [markdown]
# One run zigzags, and the other crawls. Better optimisers remember earlier gradients. Below, $g$ is
# the gradient of a weight $w$, and each memory starts at zero. The numbers $\mu$, $\alpha$ and
# $\beta$, between 0 and 1, say how much of a memory is kept at each step.
#
# **Momentum** steps along a fading sum of the gradients. Where they keep changing sign they cancel,
# and where they agree they build up speed. It also averages away some of a minibatch's noise.
#
# $$v \leftarrow \mu v + g \qquad\qquad w \leftarrow w - \eta\, v$$
#
# **RMSprop** gives each weight a learning rate of its own. It divides the gradient by its recent
# size, the root of its mean square, so steep and gentle weights move alike. The tiny $\epsilon$
# prevents a division by zero.
#
# $$s \leftarrow \alpha s + (1 - \alpha)\, g^2 \qquad\qquad
# w \leftarrow w - \eta\, \frac{g}{\sqrt{s} + \epsilon}$$
#
# **Adam** does both. Its two means start at zero, so at step $t = 1, 2, \ldots$ they are too small
# by the factors $1 - \beta^t$, which it divides out.
#
# $$m \leftarrow \beta_1 m + (1 - \beta_1)\, g \qquad\qquad
# s \leftarrow \beta_2 s + (1 - \beta_2)\, g^2$$
#
# $$\hat m = \frac{m}{1 - \beta_1^t} \qquad \hat s = \frac{s}{1 - \beta_2^t} \qquad\qquad
# w \leftarrow w - \eta\, \frac{\hat m}{\sqrt{\hat s} + \epsilon}$$

# %%
paths = {
    "plain": descend(optim.SGD, lr=0.02),
    "momentum": descend(optim.SGD, lr=0.02, momentum=0.75),
    "RMSprop": descend(optim.RMSprop, lr=0.25, alpha=0.9),
    "Adam": descend(optim.Adam, lr=0.25),
}
fig, axes = plt.subplots(2, 2, figsize=(10, 5.5), layout="constrained")
for ax, (name, path) in zip(axes.flat, paths.items()):
    viz.plot_paths(valley, path, limits=view, resolution=40, ax=ax)
    ax.set_title(f"{name}: loss {valley(path[-1]):.2g} after 30 steps")
plt.show()

plain, *others = [valley(path[-1]) for path in paths.values()]
assert max(others) < plain / 3
for name in ["RMSprop", "Adam"]:
    along, across = np.abs(paths[name][1] - paths[name][0])  # the first step
    assert np.isclose(along, across, rtol=1e-3)

# %% [markdown]
# Do not read a ranking into this: other settings give another order, and in a valley that ran
# diagonally, RMSprop would lose its lead. Read the shapes. Momentum swings and settles.
# RMSprop and Adam set off at 45°, moving both weights equally, however steep each is.
#
# `optim` follows those formulas to the letter. Here is momentum, in NumPy:

# %%
w, v = np.array([-5.0, 1.0]), 0
for _ in range(30):
    g = np.array([1, 25]) * w
    v = 0.75 * v + g
    w = w - 0.02 * v

assert np.allclose(w, paths["momentum"][-1], atol=1e-5)

# %% [markdown]
# ## What to remember
#
# - The gradient is a mean over examples. A minibatch estimates it, with an error that falls only as
#   $1/\sqrt{B}$.
# - Small batches learn the most from each epoch; large ones use the computer best. Sizes from 32 to
#   a few hundred are the usual compromise.
# - Momentum averages the gradient, RMSprop rescales it, and Adam does both. On a new problem, Adam
#   with `lr=0.001` is a sound first try.
#
# ## Exercises
#
# **7.1** You train on 50,000 examples, in batches of 128, and the last batch of an epoch may be
# short. How many steps do 10 epochs take? And what batch size would make the gradient's error three
# times smaller?

# %%
steps_in_10_epochs = ...
calmer_batch_size = ...

mark("7.1", steps_in_10_epochs, calmer_batch_size)

# %% [markdown]
# **7.2** Write the heart of a `DataLoader`, for NumPy arrays. Return one epoch, as a list of
# `(x_batch, y_batch)` pairs, with the examples shuffled by the NumPy generator `rng`.


# %%
def minibatches(x, y, batch_size, rng):
    raise NotImplementedError


mark("7.2", minibatches)

# %% [markdown]
# **7.3** For a layer `out = x @ W`, lesson 5 found `dW = x.T @ dout`. That product adds up the
# examples' shares. Return them apart, with the shape `(examples, inputs, outputs)`.


# %%
def per_sample_dW(x, dout):
    raise NotImplementedError


mark("7.3", per_sample_dW)

# %% [markdown]
# **7.4** Write step `t` of Adam, for NumPy arrays. Return the new `w, m, s`.


# %%
def adam_step(w, g, m, s, t, lr, beta1=0.9, beta2=0.999, eps=1e-8):
    raise NotImplementedError


mark("7.4", adam_step)
