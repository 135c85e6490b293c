# %% [markdown]
# # 13. Making a deep network train
#
# A network can have a correct backward pass and still learn badly. Its weights may start too large
# or too small, its neurons may die, or it may overfit. None of these raises an error.
#
# **The idea of this lesson:** each of these problems shows in a number that you can measure, and
# each has a standard remedy.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401

images, labels = datasets.digits(train=True)
pixels = images.flatten(1)

# %% [markdown]
# ## How large should the first weights be?
#
# A neuron computes $z = \sum_{j=1}^n w_j x_j$. Draw its $n$ weights independently, with mean 0 and
# variance $\sigma^2$. The **variance** is the mean square distance from the mean, and its root
# $\sigma$ is the **standard deviation**. Write $E$ for a mean. In $E[z^2]$, each product of two
# different weights has the mean 0, so only the $n$ squares are left:
#
# $$E[z^2] = n\, \sigma^2\, E[x^2]$$
#
# Half of the values of $z$ are negative, and a ReLU sets those to 0. So its output $h$ has half the
# mean square:
#
# $$E[h^2] = \tfrac{1}{2}\, n\, \sigma^2\, E[x^2]$$
#
# Every layer multiplies the mean square by $n \sigma^2 / 2$. We want that factor to be 1, so we
# choose $\sigma^2 = 2/n$. This is **He initialization**, `nn.init.kaiming_normal_`. Near 0, $\tanh$
# changes nothing, so for $\tanh$ the same argument gives $\sigma^2 = 1/n$. For a layer with as many
# outputs as inputs, that is **Xavier initialization**.


# %%
def mean_squares(variance, seed, n=200, depth=10):
    rng = np.random.default_rng(seed)
    h = rng.normal(size=(100, n))
    found = [np.mean(h**2)]
    for _ in range(depth):
        h = np.maximum(0, h @ rng.normal(0, np.sqrt(variance), (n, n)))
        found.append(np.mean(h**2))
    return found


fig, ax = plt.subplots(figsize=(6.5, 3.8))
for k, colour in [(4, "C0"), (2, "C1"), (1, "C2")]:
    predicted = (k / 2) ** np.arange(11)
    ax.semilogy(predicted, color=colour, label=f"σ² = {k}/n")
    for seed in range(3):
        measured = mean_squares(k / 200, seed)
        ax.semilogy(measured, ".", color=colour)
        assert np.isclose((measured[-1] / measured[0]) ** (1 / 10), k / 2, rtol=0.15)
ax.set(xlabel="layer", ylabel="mean square of the outputs", title="predicted, and three seeds")
ax.legend()
plt.show()

# %% [markdown]
# The same argument works for the backward pass, with the number of outputs in place of $n$. That is
# what we measured in lesson 10.
#
# Why random weights at all? If two neurons of a layer start with the same weights, in and out, they
# get the same gradients. So they stay the same for ever.
#
# ## Batch normalization, backward by hand
#
# Initialization sets the sizes only at the start. Batch normalization sets them at every step. `x`
# has a row for each of $N$ examples. Each column is shifted and scaled to mean 0 and variance 1.
# Then it gets a learnt scale $\gamma$ and shift $\beta$. We write one small op on each line, and go
# back through the lines in reverse.


# %%
def batchnorm_forward(x, gamma, beta):
    mean = x.mean(axis=0)
    centred = x - mean
    variance = (centred**2).mean(axis=0)
    std = np.sqrt(variance + 1e-5)  # the small number prevents a division by zero
    x_hat = centred / std
    out = gamma * x_hat + beta
    return out, (centred, std, x_hat, gamma)


def batchnorm_backward(dout, cache):
    centred, std, x_hat, gamma = cache
    N = len(dout)
    dbeta = dout.sum(axis=0)  # out = gamma * x_hat + beta
    dgamma = (dout * x_hat).sum(axis=0)
    dx_hat = dout * gamma
    dstd = (dx_hat * -centred / std**2).sum(axis=0)  # x_hat = centred / std
    dvariance = dstd / (2 * std)  # std = sqrt(variance + 1e-5)
    dcentred = dx_hat / std + dvariance * 2 * centred / N  # a fork: x_hat and variance
    dmean = -dcentred.sum(axis=0)  # centred = x - mean
    dx = dcentred + dmean / N  # a fork: centred and mean
    return dx, dgamma, dbeta


rng = np.random.default_rng(0)
x, gamma, beta = rng.normal(size=(5, 3)), rng.normal(size=3), rng.normal(size=3)
report = cg.check_backward(batchnorm_forward, batchnorm_backward, (x, gamma, beta))
assert report
report

# %% [markdown]
# There are two forks, and forgetting one of their shares is the usual mistake. Put the lines
# together and simplify, and one formula is left. Write $g$ for `dx_hat`, and take the means down
# each column:
#
# $$\frac{\partial L}{\partial x} = \frac{1}{\text{std}}
# \Big(g - \text{mean}(g) - \hat x \cdot \text{mean}(g\, \hat x)\Big)$$
#
# So each example's gradient depends on all the other examples of the batch. And each column of `dx`
# adds up to 0, because shifting a whole column does not change the output. That is why the layer
# before a batch normalization needs no bias.

# %%
dout = np.random.default_rng(1).normal(size=(5, 3))
_, cache = batchnorm_forward(x, gamma, beta)
dx, _, _ = batchnorm_backward(dout, cache)

_, std, x_hat, _ = cache
g = dout * gamma
assert np.allclose(dx, (g - g.mean(axis=0) - x_hat * (g * x_hat).mean(axis=0)) / std)
assert np.allclose(dx.sum(axis=0), 0)

# %% [markdown]
# ## Overfitting, and the validation set
#
# A network **overfits** when it learns details of its training examples that do not hold for new
# ones. To see it clearly, we train on only 150 digits, and give 30 of them a random label.
#
# We will compare remedies, and choose one. If we chose by the test set, its score would be too
# high. So we keep a third set for choices, the **validation set**. We use the test set once, at
# the end.
#
# - **Weight decay** adds $\lambda w$ to the gradient of each weight $w$. That is the gradient of an
#   extra loss $\tfrac12 \lambda w^2$, so a weight stays large only if many examples need it.
# - **Dropout** sets each hidden value to 0 with the probability $p$, anew at each step. So the
#   network cannot depend on a few neurons. The other values are divided by $1 - p$, which keeps the
#   mean the same. `model.eval()` turns dropout off.
# - **Early stopping** keeps the weights from the step with the lowest validation loss.

# %%
cg.manual_seed(0)
x_train, y_train = pixels[:150], labels[:150].clone()
y_train[:30] = cg.randint(0, 10, (30,))
x_valid, y_valid = pixels[-400:], labels[-400:]


def fit(seed, dropout=0.0, weight_decay=0.0):
    """Returns the model, and its training and validation loss at every fifth step."""
    cg.manual_seed(seed)
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Dropout(dropout), nn.Linear(64, 10))
    optimizer = optim.Adam(model.parameters(), lr=0.01, weight_decay=weight_decay)
    log = []
    for step in range(1, 151):
        model.train()
        optimizer.zero_grad()
        F.cross_entropy(model(x_train), y_train).backward()
        optimizer.step()
        if step % 5 == 0:
            model.eval()
            sets = [(x_train, y_train), (x_valid, y_valid)]
            log.append([F.cross_entropy(model(inputs), y).item() for inputs, y in sets])
    return model, np.array(log)


remedies = {"no remedy": {}, "weight decay": {"weight_decay": 0.02}, "dropout": {"dropout": 0.8}}
models, last, lowest = {}, {}, {}

fig, axes = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
for ax, (name, settings) in zip(axes, remedies.items()):
    models[name], logs = zip(*[fit(seed, **settings) for seed in range(3)])
    training, validation = np.transpose(logs)  # each has a column for each seed
    last[name], lowest[name] = validation[-1], validation.min(axis=0)
    print(f"{name:12} validation loss: last {last[name].round(2)}, lowest {lowest[name].round(2)}")
    ax.plot(range(5, 151, 5), training, "C0--", label=["training", None, None])
    ax.plot(range(5, 151, 5), validation, "C1", label=["validation", None, None])
    ax.set(title=name, xlabel="step")
axes[0].set(ylabel="loss, for three seeds")
axes[0].legend()
plt.show()

assert all(last["no remedy"] > 1.5 * lowest["no remedy"])
for name in ["weight decay", "dropout"]:
    assert all(last[name] < 1.2 * lowest[name])
    assert np.allclose(last[name], lowest["no remedy"], atol=0.2)

# %% [markdown]
# With no remedy, the training loss falls to almost 0 while the validation loss turns and rises.
# That gap is the sign of overfitting. With weight decay or dropout, the validation loss stays low.
#
# Early stopping, at the lowest point of the first plot, does about as well as they do. These runs
# do not show that one of the three is best. Now we choose by the validation loss, and test once:

# %%
chosen = min(last, key=lambda name: last[name].mean())
test_images, test_labels = datasets.digits(train=False)
guesses = models[chosen][0](test_images.flatten(1)).argmax(1)
print(f"{chosen}: {(guesses == test_labels).float().mean():.0%} of the test digits right")

# %% [markdown]
# ## Reading a run
#
# Three quick tests find many mistakes, before you spend hours on training.
#
# ### 1. Is the first loss what you expect?
#
# An untrained network should give each of $C$ classes a probability of about $1/C$. So its
# cross-entropy should be about $\ln C$, which is 2.30 for ten classes. A much larger loss means
# that it is sure and wrong: its weights or its inputs are too large.


# %%
def new_model(seed=0):
    cg.manual_seed(seed)
    return nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))


first_loss = F.cross_entropy(new_model()(pixels), labels).item()
unscaled_loss = F.cross_entropy(new_model()(255 * pixels), labels).item()
print(f"pixels from 0 to 1: {first_loss:.2f}     pixels from 0 to 255: {unscaled_loss:.2f}")
assert abs(first_loss - np.log(10)) < 0.05 and unscaled_loss > 10

# %% [markdown]
# ### 2. Can it overfit one batch?
#
# Any working network can memorize 16 examples, so its loss on them should fall to almost 0. If it
# does not, look for a mistake in the code. Here the mistake is a sigmoid after the last layer.
# The scores then lie between 0 and 1, so the loss cannot fall below
# $\ln(e + 9) - 1 = 1.46$, at any learning rate.


# %%
def loss_on_one_batch(model):
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    for _ in range(100):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(pixels[:16]), labels[:16])
        loss.backward()
        optimizer.step()
    return loss.item()


working = loss_on_one_batch(new_model())
broken = loss_on_one_batch(nn.Sequential(new_model(), nn.Sigmoid()))
print(f"working: {working:.3f}     with the extra sigmoid: {broken:.3f}")
assert working < 0.01 and broken > 1.46

# %% [markdown]
# ### 3. Are the neurons alive?
#
# A ReLU is **dead** if its output is 0 for every example. Its weights then get no gradient, so it
# usually stays dead. One step that is too large can kill many. Below, each column is a hidden
# neuron and each row an example. A white column is a dead neuron.


# %%
def hidden_after_training(lr, seed):
    model = new_model(seed)
    optimizer = optim.Adam(model.parameters(), lr=lr)
    for _ in range(30):
        optimizer.zero_grad()
        F.cross_entropy(model(pixels[:300]), labels[:300]).backward()
        optimizer.step()
    return model[:2](pixels[:300]).detach().numpy()


dead = {}
fig, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for ax, lr in zip(axes, [0.003, 0.3]):
    active = [hidden_after_training(lr, seed) > 0 for seed in range(3)]
    dead[lr] = [int(np.sum(~by_example.any(axis=0))) for by_example in active]
    print(f"learning rate {lr}: dead neurons, of 64, with each seed: {dead[lr]}")
    ax.imshow(active[0][:50], cmap="Blues", vmin=0, vmax=1.3, aspect="auto")
    ax.set(title=f"learning rate {lr}: blue is active", xlabel="hidden neuron")
axes[0].set(ylabel="example")
plt.show()

assert max(dead[0.003]) < 16 and min(dead[0.3]) > 32

# %% [markdown]
# ## What to remember
#
# | What you see | A likely cause | What to try |
# |---|---|---|
# | Sizes change with each layer | the first weights | $\sigma^2 = 2/n$; batch normalization |
# | The first loss is far above $\ln C$ | large inputs or weights | scale them down |
# | It cannot overfit one batch | a mistake in the code | check the loss and the gradients |
# | Many ReLUs are always 0 | steps that are too large | a lower learning rate |
# | The validation loss rises | overfitting | more data, weight decay, dropout, early stopping |
#
# ## Exercises
#
# **13.1** A network for 1,000 classes has the layer `nn.Conv2d(32, 64, kernel_size=3)`, before a
# ReLU. What standard deviation does He initialization give its weights? And what first loss do you
# expect? Give at least three significant digits.

# %%
weight_std = ...
expected_first_loss = ...

mark("13.1", weight_std, expected_first_loss)

# %% [markdown]
# **13.2** Transformers use **layer normalization**. It normalizes each *row*, so that no example
# depends on another. `gamma` and `beta` still have an entry for each column. Return
# `dx, dgamma, dbeta`.


# %%
def layernorm_forward(x, gamma, beta):
    std = np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
    x_hat = (x - x.mean(axis=1, keepdims=True)) / std
    return gamma * x_hat + beta, (std, x_hat, gamma)


def layernorm_backward(dout, cache):
    raise NotImplementedError


mark("13.2", layernorm_forward, layernorm_backward)

# %% [markdown]
# **13.3** Write the backward pass of dropout. `keep` is the random mask: it is true for the values
# that were kept.


# %%
def dropout_forward(x, keep, p=0.25):
    return x * keep / (1 - p), (keep, p)


def dropout_backward(dout, cache):
    raise NotImplementedError


mark("13.3", dropout_forward, dropout_backward)

# %% [markdown]
# **13.4** Write early stopping. `losses` has the validation loss after each epoch. Training stops
# when `patience` epochs in a row have not given a new lowest loss. Return the index of the epoch
# whose weights you keep.


# %%
def epoch_to_keep(losses, patience):
    raise NotImplementedError


mark("13.4", epoch_to_keep)
