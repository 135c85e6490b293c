# %% [markdown]
# # 7. Minibatches and optimizers
#
# So far, each step of gradient descent has read every example. With a million examples, that is a
# long wait for one small step. Yet a few dozen of them already tell roughly which way lowers the
# loss.
#
# **The idea of this lesson:** for the same work, many approximate steps lower the loss more than a
# few exact ones.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401
from chalkgrad.utils.data import DataLoader, TensorDataset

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
cg.manual_seed(0)
layer = nn.Linear(64, 10)
F.cross_entropy(layer(x), y).backward()
each = nn.per_sample_grads(layer, F.cross_entropy, x, y)["weight"]

assert cg.allclose(each.mean(0), layer.weight.grad, atol=1e-5)
each.shape

# %% [markdown]
# One row of weights scores "this is a 0". It has a weight for each pixel, so we can show it as a
# picture. Here is the step that each of six examples would give that row: minus its gradient. Red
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
# Each 0 raises the weights of its own pixels. Each other digit lowers the weights of its pixels, by
# less. The full gradient is the mean of them all.
#
# ## A minibatch estimates the gradient
#
# To estimate a mean, take a random sample. A **minibatch** is a random sample of $B$
# examples, and $B$ is the **batch size**. Its gradient is right on average. How far off is a
# typical one? Think of a gradient's entries as one long vector, and measure the error by its
# length, or **norm**: the root of the sum of the squares.

# %%
gradients = each.flatten(1).numpy()
full = gradients.mean(0)


def typical_error(batch_size):
    rng = np.random.default_rng(0)
    estimates = [rng.choice(gradients, batch_size).mean(0) for _ in range(30)]
    return np.linalg.norm(estimates - full, axis=1).mean()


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
# Four times the work only halves the error. So it is better to spend the work on more
# steps. Even an error as long as the gradient itself does little harm: it points a new way at
# each step, so the errors largely cancel, while the true gradient adds up.
#
# ## Stochastic gradient descent
#
# Shuffle the examples, cut them into minibatches, and take a step on each. This is **stochastic
# gradient descent**, or SGD. One pass through all the examples is an **epoch**. A `TensorDataset`
# pairs each example with its label, and a `DataLoader` shuffles and cuts it again for each epoch.
#
# We count the steps that the linear layer needs to bring the loss, on all the examples, below 0.5.
# We stop counting at 300.


# %%
def steps_needed(batch_size, lr, seed, limit=300):
    cg.manual_seed(seed)
    model = nn.Linear(64, 10)
    optimizer = optim.SGD(model.parameters(), lr=lr)
    loader = DataLoader(TensorDataset(x, y), batch_size=batch_size, shuffle=True)
    steps = 0
    while True:  # each round is an epoch
        for x_batch, y_batch in loader:
            optimizer.zero_grad()
            F.cross_entropy(model(x_batch), y_batch).backward()
            optimizer.step()
            steps += 1
            if steps == limit or F.cross_entropy(model(x), y) < 0.5:
                return steps


# %% [markdown]
# The result depends as much on the learning rate as on the batch size. So **a fair comparison gives
# each method its own best learning rate, and repeats each run with several seeds.**

# %%
rates = {len(x): [0.5, 1, 2, 4, 8, 16], 32: [0.5, 1, 2, 4, 8, 16], 1: [0.25, 0.5, 1]}
fewest = {}

fig, ax = plt.subplots(figsize=(6.5, 3.8))
for size, tried in rates.items():
    counts = np.array([[steps_needed(size, lr, seed) for seed in range(3)] for lr in tried])
    means = counts.mean(axis=1)
    ax.loglog(tried, means, "o-", label=f"batches of {size:,}")
    ax.fill_between(tried, counts.min(axis=1), counts.max(axis=1), alpha=0.2)
    fewest[size], best = means.min(), tried[means.argmin()]
    assert tried[0] < best < tried[-1]  # or a better rate might lie outside the list
    read = size * fewest[size]
    print(f"batch size {size:>4}: best rate {best}, {fewest[size]:.0f} steps, {read:,.0f} examples")
ax.set(xlabel="learning rate", ylabel="steps needed", title="mean and range of three seeds")
ax.legend()
plt.show()

assert fewest[len(x)] < fewest[32] < 2 * fewest[len(x)] and fewest[1] > 5 * fewest[32]
assert 1 * fewest[1] < 32 * fewest[32] < len(x) * fewest[len(x)] / 20

# %% [markdown]
# - **At small learning rates**, batches of 32 need almost the same number of steps as the full
#   batch. The exact gradient gains little: mainly, it allows a larger rate.
# - **At the best rates**, the full batch needs the fewest steps. But it reads over 20 times as many
#   examples as batches of 32. With a larger data set, that factor is larger too.
# - **Batches of 1** read the fewest examples, but need a small rate and many steps. Each step has a
#   fixed cost, and one matrix product on 32 rows is far quicker than 32 products on one row. So
#   in seconds, a middle size is usually best.

# %% [markdown]
# ## Narrow valleys
#
# Even the exact gradient can point in a poor direction. This loss has two weights, and is 25 times
# as curved across its valley as along it:
#
# $$L = \tfrac{1}{2} (w_1^2 + 25\, w_2^2)$$
#
# A step multiplies $w_2$ by $1 - 25\eta$, where $\eta$ is the learning rate. So above
# $\eta = 2/25 = 0.08$, each step overshoots by more than the last. Below it, $w_1$ shrinks by less
# than 8% a step. The steep direction limits the learning rate, so progress in the flat
# direction is slow.


# %%
def valley(w):
    return (w[0] ** 2 + 25 * w[1] ** 2) / 2


def descend(kind, start=(-5.0, 1.0), steps=30, **settings):
    """The points that an optimizer visits on its way down the valley."""
    w = cg.tensor(start, dtype=cg.float64, requires_grad=True)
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

too_fast = descend(optim.SGD, lr=0.09)
assert valley(too_fast[-1]) > 1000 * valley(too_fast[0])

# %% [markdown]
# One run zigzags, and the other is slow. Better optimizers remember earlier gradients. Below, $g$
# is the gradient of a weight $w$, and each memory starts at zero. The numbers $\mu$, $\alpha$ and
# $\beta$, between 0 and 1, say how much of a memory is kept at each step.
#
# **Momentum** steps along a sum of the gradients in which older ones count less. Where they keep
# changing sign they cancel, and where they agree they build up speed. It also averages away some of
# a minibatch's noise.
#
# $$v \leftarrow \mu v + g \qquad\qquad w \leftarrow w - \eta\, v$$
#
# At the same learning rate, it stops the zigzag and gets further:

# %%
zigzag = descend(optim.SGD, lr=0.075, steps=15)
damped = descend(optim.SGD, lr=0.075, steps=15, momentum=0.4)
viz.plot_paths(valley, {"plain": zigzag, "momentum 0.4": damped}, limits=view, resolution=40)
plt.show()

assert np.abs(damped[10:, 1]).max() < np.abs(zigzag[10:, 1]).max() / 10
assert abs(damped[-1, 0]) < abs(zigzag[-1, 0]) / 2

# %% [markdown]
# **RMSprop** gives each weight a learning rate of its own. It divides the gradient by its recent
# size, the root of its mean square, so all weights move at a similar speed. The tiny $\epsilon$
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
#
# To compare them fairly, we give each its best learning rate, from each of three starting points.
# A path may cross the minimum by luck, so we judge it by the worst of its last five losses.

# %%
methods = {
    "plain": (optim.SGD, {}),
    "momentum": (optim.SGD, {"momentum": 0.4}),
    "RMSprop": (optim.RMSprop, {"alpha": 0.9}),
    "Adam": (optim.Adam, {}),
}
starts = [(-5.0, 1.0), (-3.0, -1.2), (-4.0, 0.3)]
tried = [0.05, 0.07, 0.075, 0.09, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.5]
final = {}


def final_loss(path):
    return valley(path[-5:].T).max()


fig, axes = plt.subplots(2, 2, figsize=(10, 5.5), layout="constrained")
for ax, (name, (kind, settings)) in zip(axes.flat, methods.items()):
    runs = [{lr: descend(kind, start, lr=lr, **settings) for lr in tried} for start in starts]
    final[name] = np.array([min(map(final_loss, by_rate.values())) for by_rate in runs])
    print(f"{name:9} final losses:", "  ".join(f"{loss:.0e}" for loss in final[name]))
    best = tried[np.argmin([final_loss(path) for path in runs[0].values()])]
    viz.plot_paths(valley, runs[0][best], limits=view, resolution=40, ax=ax)
    ax.set_title(f"{name}, at its best rate of {best}")
plt.show()

assert all(final["momentum"] < final["plain"] / 100) and all(final["Adam"] > final["plain"] / 2)
for kind in [optim.RMSprop, optim.Adam]:
    before, after = descend(kind, steps=1, lr=0.1)
    assert np.isclose(*np.abs(after - before), rtol=1e-3)  # the first step is at 45°

# %% [markdown]
# Momentum is far better than plain descent from all three starts. RMSprop and Adam begin at 45°:
# they move both weights equally, however steep each is. That helps here because the valley lies
# along an axis. Adam's long memory, $\beta_1 = 0.9$, makes it swing from side to side, so in 30
# steps it does no better than plain descent. No optimizer is best on every problem.
#
# `optim` follows those formulas exactly. Here is momentum, in NumPy:

# %%
w, v = np.array([-5.0, 1.0]), 0
for _ in range(15):
    g = np.array([1, 25]) * w
    v = 0.4 * v + g
    w = w - 0.075 * v

assert np.allclose(w, damped[-1])

# %% [markdown]
# ## What to remember
#
# - The gradient is a mean over examples. A minibatch estimates it, with an error that falls only as
#   $1/\sqrt{B}$.
# - Small batches learn the most from each epoch; large ones use the computer best. Sizes from 32 to
#   a few hundred are the usual compromise.
# - Momentum averages the gradient, RMSprop rescales it, and Adam does both. On a new problem, Adam
#   with `lr=0.001` is a good first try.
# - Compare methods at the best learning rate of each, and over several seeds.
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
# **7.2** Write the main part of a `DataLoader`, for NumPy arrays. Return one epoch, as a list of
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
