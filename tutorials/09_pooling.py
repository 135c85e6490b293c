# %% [markdown]
# # 9. Pooling, and a convolutional network
#
# A convolution says *where* in an image each pattern is. To name a digit, we want to know *whether*
# the pattern is there: a 7 is a 7 in any corner of the page.
#
# **The idea of this lesson:** keep only the strongest response in each neighbourhood, and a network
# can recognize a thing in places where it has never seen it.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401
from chalkgrad.utils.data import DataLoader, TensorDataset

# %% [markdown]
# ## Pooling, forward and backward
#
# **Pooling** cuts a feature map into windows, usually 2 × 2, and keeps one number from each.
# **Max pooling** keeps the largest, and **average pooling** the mean. Each channel is pooled on its
# own, and there are no weights to learn.
#
# Predict the backward pass before you look: which inputs can change the output, if nudged?

# %%
x = cg.tensor([[1.0, 5, 2, 0], [3, 3, 4, 2], [9, 0, 1, 2], [2, 1, 6, 3]], requires_grad=True)
upstream = cg.tensor([[4.0, 8], [12, 16]])

fig, axes = plt.subplots(2, 4, figsize=(9, 4.6), width_ratios=[2, 1, 1, 2], layout="constrained")
for row, (name, pool) in zip(axes, {"max": F.max_pool2d, "average": F.avg_pool2d}.items()):
    x.grad = None
    y = pool(x[None], 2)[0]
    y.backward(upstream)
    grids = {"x": x, f"y, the {name}": y, "∂L/∂y": upstream, "∂L/∂x": x.grad}
    for ax, (title, grid), colours in zip(row, grids.items(), ["Blues"] * 2 + ["Greens"] * 2):
        ax.imshow(grid.detach(), cmap=colours, vmin=0, vmax=25)
        for (i, j), entry in np.ndenumerate(grid.detach().numpy()):
            ax.text(j, i, f"{entry:g}", ha="center", va="center", size=12)
        ax.axhline(len(grid) / 2 - 0.5, color="black")
        ax.axvline(len(grid) / 2 - 0.5, color="black")
        ax.set(title=title, xticks=[], yticks=[])
plt.show()

# %% [markdown]
# The largest entry of each window, its *winner*, gets the whole upstream gradient. The others get
# none, since a nudge to them changes nothing. An average divides the gradient equally. The
# gradient checker agrees with both.

# %%
assert cg.gradcheck(lambda x: F.max_pool2d(x[None], 2), x)
assert cg.gradcheck(lambda x: F.avg_pool2d(x[None], 2), x)

# %% [markdown]
# ## A convolutional network
#
# A **convolutional neural network**, or CNN, repeats three steps: convolve, ReLU, pool. The maps
# get smaller and more numerous. So later layers know less exactly where a pattern is, but they can
# tell more patterns apart. The classic recipe ends with fully connected layers:
#
# $$\big[(\text{convolution} \to \text{ReLU}) \times n \to \text{pool}\big] \times m \;\to\;
# (\text{fully connected} \to \text{ReLU}) \times k \;\to\; \text{scores}$$
#
# **LeNet-5** read handwritten digits in 1998. It has $n = 1$, $m = 2$ and $k = 2$. (This version
# has ReLU and max pooling, which came later.) Follow the shapes down the table. The convolutions
# have few parameters, and the fully connected layers have almost all of them.

# %%
lenet = nn.models.LeNet5()
counts = [sum(p.numel() for p in part.parameters()) for part in (lenet.features, lenet.classifier)]
assert counts[1] > 0.95 * sum(counts)
viz.summary(lenet, (1, 1, 28, 28))

# %% [markdown]
# Our own network is smaller. It ends by keeping the maximum of each whole map, which is **global
# pooling**, and one linear layer turns those into ten scores.
#
# To write a model of your own, subclass `nn.Module`. Make its layers in `__init__`, where
# `parameters()` will find them, and say what to do with them in `forward`. There is no `backward`
# to write.


# %%
class CNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, kernel_size=3, padding=1)
        self.pool1 = nn.MaxPool2d(2)
        self.conv2 = nn.Conv2d(16, 32, kernel_size=3, padding=1)
        self.pool2 = nn.MaxPool2d(8)  # the whole of an 8 × 8 map
        self.classify = nn.Linear(32, 10)

    def forward(self, images):
        strokes = self.pool1(F.relu(self.conv1(images)))
        parts = self.pool2(F.relu(self.conv2(strokes)))
        return self.classify(parts.flatten(1))


viz.summary(CNN(), (1, 1, 16, 16))

# %% [markdown]
# Pooling also lets each value depend on more of the image. The pixels that can affect one value are
# its **receptive field**. A value of `conv2` reads 3 × 3 pooled values, which cover 6 × 6 values of
# `conv1`, which read 8 × 8 pixels. A gradient shows just that: it is zero for every pixel outside
# the field.

# %%
cg.manual_seed(0)
untrained = CNN()
layers = nn.Sequential(untrained.conv1, untrained.pool1, untrained.conv2)

fig, axes = plt.subplots(1, 3, figsize=(7, 2.4))
for ax, name, depth, width in zip(axes, ["conv1", "pool1", "conv2"], [1, 2, 3], [3, 4, 8]):
    noise = cg.randn(8, 1, 16, 16, requires_grad=True)  # several images, so every path is taken
    maps = layers[:depth](noise)
    middle = maps.shape[-1] // 2
    maps[:, :, middle, middle].sum().backward()
    field = noise.grad.abs().sum((0, 1)) > 0
    assert field.sum() == width * width
    ax.pcolormesh(field, cmap="Blues", vmax=1.5, edgecolors="silver", linewidth=0.3)
    ax.set(title=f"{name} sees {width} × {width}", xticks=[], yticks=[], aspect="equal")
plt.show()

# %% [markdown]
# ## Training on real digits
#
# The images are handwritten digits, 8 × 8 pixels each (E. Alpaydin and C. Kaynak, CC BY 4.0). We
# put each in the middle of a 16 × 16 page, so that there is room to move it later.
#
# A network can memorize its training examples and still fail on new ones. That is **overfitting**.
# So we judge it on a **test set**: examples that it is never trained on.


# %%
def on_page(digits, shift=0):
    """Each digit on a 16 × 16 page, `shift` pixels to the right of the middle."""
    return F.pad(digits, (4 + shift, 4 - shift, 4, 4))


train_digits, train_labels = datasets.digits(train=True)
test_digits, test_labels = datasets.digits(train=False)


def accuracy(model, images, labels):
    with cg.no_grad():
        return (model(images).argmax(1) == labels).float().mean().item()


def train(model, images, labels, epochs):
    loader = DataLoader(TensorDataset(images, labels), batch_size=32, shuffle=True)
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    losses = []
    for _ in range(epochs):
        for image_batch, label_batch in loader:
            optimizer.zero_grad()
            loss = F.cross_entropy(model(image_batch), label_batch)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return losses


# %% [markdown]
# We compare it with an MLP that has more parameters, and sees the page as a list of 256 numbers.
# Of the learning rates 0.003, 0.01 and 0.03, both do best with about 0.01.

# %%
cg.manual_seed(0)
cnn = CNN()
mlp = nn.Sequential(nn.Flatten(), nn.Linear(256, 32), nn.ReLU(), nn.Linear(32, 10))
models = {"CNN": cnn, "MLP": mlp}
losses = {}
for name, model in models.items():
    losses[name] = train(model, on_page(train_digits), train_labels, epochs=10)
    score = accuracy(model, on_page(test_digits), test_labels)
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{name}: {size:,} parameters, {score:.1%} of the test set right")
    assert score > 0.9

viz.plot_losses(losses, smooth=20)
plt.show()

# %% [markdown]
# They are about equally good, as long as every digit is in the middle.
#
# ## Move the digits
#
# Now slide the test digits sideways. Neither model has ever seen a digit off centre.

# %%
shifts = range(-4, 5)
scores = {
    name: {shift: accuracy(model, on_page(test_digits, shift), test_labels) for shift in shifts}
    for name, model in models.items()
}

fig, axes = plt.subplot_mosaic(
    [[str(shift) for shift in shifts], ["scores"] * 9], figsize=(8, 4.5), height_ratios=[1, 4]
)
for shift in shifts:
    axes[str(shift)].imshow(on_page(test_digits, shift)[0, 0], cmap="gray_r")
    axes[str(shift)].set(xticks=[], yticks=[])
for name, by_shift in scores.items():
    axes["scores"].plot(shifts, list(by_shift.values()), "o-", label=name)
axes["scores"].axhline(0.1, color="grey", linestyle=":", label="guessing")
axes["scores"].set(xlabel="shift, in pixels", ylabel="test accuracy", ylim=(0, 1.05))
axes["scores"].legend()
plt.show()

assert scores["MLP"][2] < 0.4 and scores["CNN"][2] > 0.9
assert 0.5 < scores["CNN"][1] < scores["CNN"][2]

# %% [markdown]
# The MLP fails after two pixels, since each of its weights reads one fixed pixel. In the CNN, the
# convolutions move their maps along with the digit, and the global maximum is the same wherever in
# a map it is. Equivariance, followed by pooling, gives **invariance**: the input moves, and the
# answer stays.
#
# The zigzag shows that this is not perfect. A shift of two pixels moves the pooled map by exactly
# one place. A shift of one changes which pixels share a window, and so gives maps that the network
# has not seen. Exercise 9.4 fixes that.
#
# ## What it has learnt
#
# Here are the first layer's 16 kernels, and below them their feature maps for one digit. Training
# has made some of them edge detectors. Look for kernels that are red on one side and blue on the
# other, and see which side of the stroke lights up in their maps.

# %%
viz.plot_filters(cnn.conv1)
plt.show()
viz.plot_feature_maps(F.relu(cnn.conv1(on_page(test_digits[:1]))))
plt.show()

# %% [markdown]
# Always look at a model's mistakes, too. Would you have read these correctly?

# %%
guesses = cnn(on_page(test_digits)).argmax(1)
wrong = np.flatnonzero(guesses.numpy() != test_labels.numpy())

fig, axes = plt.subplots(1, 6, figsize=(8, 1.7))
for ax in axes:
    ax.axis("off")
for ax, i in zip(axes, wrong):
    ax.imshow(test_digits[i, 0], cmap="gray_r")
    ax.set_title(f"{test_labels[i].item()}, read as {guesses[i].item()}", size=10)
plt.show()

# %% [markdown]
# **On larger images.** In chalkgrad's repository, `benchmarks/fashion_mnist.py` trains a network
# like this one on 60,000 photographs of clothes, 28 pixels a side.
#
# ## What to remember
#
# - Max pooling sends each window's gradient to its winner. Average pooling shares it equally.
# - A CNN alternates convolution and pooling, so each layer sees more of the image than the last.
# - A CNN is built to treat all places alike, so it does not have to learn that from examples.
#
# ## Exercises
#
# **9.1** A colour image, 32 pixels a side, goes through `Conv2d(3, 6, 5)`, `MaxPool2d(2)`,
# `Conv2d(6, 16, 5)` and `MaxPool2d(2)`, with no padding. How many numbers come out? And how many
# pixels wide is the receptive field of each?

# %%
numbers_out = ...
field_width = ...

mark("9.1", numbers_out, field_width)

# %% [markdown]
# **9.2** Write the backward pass of 2 × 2 average pooling, in NumPy.


# %%
def average_forward(x):
    height, width = x.shape
    return x.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3)), None


def average_backward(dout, cache):
    raise NotImplementedError


mark("9.2", average_forward, average_backward)

# %% [markdown]
# **9.3** Now max pooling, along a signal, with windows of three that *overlap*. Take care with two
# things: one entry can win several windows, and two entries can tie in one.


# %%
def max_forward(x):
    return np.array([x[i : i + 3].max() for i in range(len(x) - 2)]), x


def max_backward(dout, cache):
    raise NotImplementedError


mark("9.3", max_forward, max_backward)

# %% [markdown]
# **9.4** Remove the zigzag. Return a model that gets at least 90% of the test digits right at every
# shift from −4 to 4. You may change the network, or move the training digits. Never train on the
# test digits.


# %%
def steady_model():
    raise NotImplementedError


mark("9.4", steady_model)
