# %% [markdown]
# # 10. Depth: vanishing gradients and ResNet
#
# Each layer builds on the patterns that the last one found, so more layers should be better. Yet
# for years, very deep networks would not train. One reason is the chain rule itself: a gradient is
# a product with a factor for each layer, and long products tend to become very small or very large.
#
# **The idea of this lesson:** add each layer's input to its output, and the gradient has a path on
# which every factor is 1.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## Measure it, layer by layer
#
# Stack 20 layers of 100 neurons, with random weights of size $\text{gain} / \sqrt{100}$. Send a
# gradient of size 1 into the top, and see how much of it reaches each layer. `retain_grad()` asks
# the engine to keep the gradient of a large intermediate value.


# %%
def gradient_sizes(activation, gain, depth=20, width=100):
    layers = [cg.randn(64, width, requires_grad=True)]
    for _ in range(depth):
        W = cg.randn(width, width) * gain / width**0.5
        h = activation(layers[-1] @ W)
        h.retain_grad()
        layers.append(h)
    h.backward(cg.randn(64, width))
    return [h.grad.std().item() for h in layers]


cg.manual_seed(0)
sizes = {
    "ReLU, gain 3": gradient_sizes(cg.relu, 3),
    "ReLU, gain √2": gradient_sizes(cg.relu, 2**0.5),
    "ReLU, gain 1": gradient_sizes(cg.relu, 1),
    "sigmoid, gain 1": gradient_sizes(cg.sigmoid, 1),
}
fig, ax = plt.subplots(figsize=(6.5, 4))
for name, by_layer in sizes.items():
    ax.semilogy(by_layer, ".-", label=name)
ax.set(xlabel="layer (the gradient travels from right to left)", ylabel="size of the gradient")
ax.set_xticks(range(0, 21, 5))
ax.legend()
plt.show()

# %% [markdown]
# Straight lines on a logarithmic axis: each layer multiplies the gradient by about the same factor.
# Below 1 the gradient **vanishes**, and the early layers learn nothing. Above 1 it **explodes**.
#
# We can predict the factors. Going back through the weights scales the gradient by the gain. A
# sigmoid's slope is at most 1/4. A ReLU blocks half the entries, which halves the mean square, and
# so divides the size by $\sqrt{2}$.

# %%
predictions = [3 / 2**0.5, 1, 1 / 2**0.5, 1 / 4]
for (name, by_layer), predicted in zip(sizes.items(), predictions):
    measured = (by_layer[0] / by_layer[-1]) ** (1 / 20)
    print(f"{name:16} predicted {predicted:.2f} a layer, measured {measured:.2f}")
    assert np.isclose(measured, predicted, rtol=0.15)

# %% [markdown]
# So the first remedy is ReLU with a gain of $\sqrt{2}$, known as **He initialization**. Lesson 13
# derives it.
#
# ## ReLU against the sigmoid
#
# A gain of 4 would make up for the sigmoid's slope of 1/4. But larger weights also push it into its
# flat parts, where the slope is smaller still. A ReLU's slope is 1 for every positive input. Does
# that make training faster? We give each activation its own gain and its best learning rate.

# %%
images, labels = datasets.digits(train=True)
test_images, test_labels = datasets.digits(train=False)


def train(model, optimizer, steps=80):
    losses = []
    for _ in range(steps):
        rows = cg.randint(0, len(images), (64,))  # a minibatch
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images[rows]), labels[rows])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def initialize(model, gain):
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=gain / layer.in_features**0.5)
            nn.init.zeros_(layer.bias)


def shallow_run(activation, gain, lr, seed):
    cg.manual_seed(seed)
    model = nn.Sequential(nn.Flatten(), nn.MLP([64, 32, 32, 32, 10], activation=activation))
    initialize(model, gain)
    return train(model, optim.SGD(model.parameters(), lr=lr))


curves, ends = {}, {}
for activation, gain, rates in [("relu", 2**0.5, [0.1, 0.2, 0.4]), ("sigmoid", 4, [0.5, 1, 2])]:
    runs = np.array([[shallow_run(activation, gain, lr, s) for s in range(3)] for lr in rates])
    last = runs[:, :, -10:].mean(axis=2)  # for each rate and seed, the mean of the last 10 losses
    best = last.mean(axis=1).argmin()
    curves[f"{activation}, rate {rates[best]}"] = runs[best].mean(axis=0)
    ends[activation] = last[best]
    print(f"{activation:8} final loss with each seed: {last[best].round(2)}")

viz.plot_losses(curves).set_title("mean of three seeds")
plt.show()

assert ends["relu"].max() < ends["sigmoid"].min()

# %% [markdown]
# With only three hidden layers, ReLU is already ahead with every seed.
#
# ## Skip connections
#
# In place of $y = f(x)$, compute $y = x + f(x)$. The extra arrow is a **skip connection**, and the
# whole is a **residual block**. Now $x$ is a fork, so its gradient is the sum of two shares. If
# $x$ is one number, that is
#
# $$\frac{\partial L}{\partial x} = \frac{\partial L}{\partial y} \cdot \big(1 + f'(x)\big)$$
#
# For arrays it is `dx = dy + (the share that comes back through f)`. In this picture $f$ is a
# sigmoid, and $x$ is on its flat part.

# %%
x = cg.tensor(5.0, requires_grad=True)
f = cg.sigmoid(x)
y = x + f
y.backward()
assert 1 < x.grad < 1.01
viz.draw(y)

# %% [markdown]
# Less than 1% of the gradient gets through the sigmoid, but the skip connection passes all of it.
#
# ## Three remedies, tested
#
# A third remedy is **batch normalization**. It shifts and scales each neuron's output to mean 0 and
# variance 1 over the minibatch, and then applies a learnt scale and shift. So the size of the
# weights before it no longer matters. It also keeps running averages, to use when there is only one
# image to classify. `model.eval()` switches to those, and `model.train()` switches back.
#
# We try each remedy alone, on a network of 16 layers. The plain network has the weights that
# `nn.Linear` draws, with a gain of about 0.6.


# %%
class Block(nn.Module):
    def __init__(self, remedy):
        super().__init__()
        norm = nn.BatchNorm1d(32) if remedy == "batch norm" else nn.Identity()
        self.f = nn.Sequential(norm, nn.ReLU(), nn.Linear(32, 32))
        self.skip = remedy == "skips"
        if remedy == "He":
            initialize(self.f, gain=2**0.5)

    def forward(self, x):
        return x + self.f(x) if self.skip else self.f(x)


def deep_network(remedy, seed):
    cg.manual_seed(seed)
    blocks = [Block(remedy) for _ in range(14)]
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 32), *blocks, nn.Linear(32, 10))


first_layer = {}
for remedy in ["plain", "He", "batch norm", "skips"]:
    model = deep_network(remedy, seed=0)
    F.cross_entropy(model(images), labels).backward()
    first_layer[remedy] = model[1].weight.grad.norm().item()
    print(f"{remedy:11} the first layer's gradient has the norm {first_layer[remedy]:.0e}")

assert all(norm > 1e4 * first_layer["plain"] for norm in list(first_layer.values())[1:])

# %% [markdown]
# Each remedy makes the first layer's gradient over 10,000 times larger. Now we train. Each network
# has the learning rate that was best for it, of 0.001, 0.003, 0.01 and 0.03.

# %%
best_rates = {"plain": 0.01, "He": 0.001, "batch norm": 0.01, "skips": 0.01}
curves, accuracy, trained = {}, {}, {}

for remedy, lr in best_rates.items():
    runs, accuracy[remedy] = [], []
    for seed in range(3):
        trained[remedy] = model = deep_network(remedy, seed)
        runs.append(train(model, optim.Adam(model.parameters(), lr=lr)))
        model.eval()
        accuracy[remedy].append((model(test_images).argmax(1) == test_labels).float().mean().item())
    curves[remedy] = np.mean(runs, axis=0)
    print(f"{remedy:11} test accuracy:", "  ".join(f"{score:.0%}" for score in accuracy[remedy]))

viz.plot_losses(curves).set_title("mean of three seeds")
plt.show()

plain, he, batch_norm, skips = accuracy.values()
assert max(plain) < 0.5 < min(he + batch_norm) and np.mean(skips) > max(
    np.mean(he), np.mean(batch_norm)
)

# %% [markdown]
# The plain network learns very slowly. He initialization and batch normalization both make it
# train, and skip connections make it train fastest, on average. They help in the forward pass too:
# a block that has learnt nothing yet still passes its input on. Real networks use all three
# remedies together.
#
# ## Four famous networks
#
# The ImageNet contest was to sort photographs into 1,000 classes, with 1.2 million to learn from.
# From 2012 to 2015, the best networks became much deeper.
#
# | Network | Year | Layers | Parameters | What it brought |
# |---|---|---|---|---|
# | AlexNet | 2012 | 8 | 61 million | ReLU in place of tanh; training on graphics cards (GPUs) |
# | VGG-16 | 2014 | 16 | 138 million | Only 3 × 3 kernels, in stacks |
# | GoogLeNet | 2014 | 22 | 6.6 million | Branches side by side; cheap 1 × 1 kernels |
# | ResNet-152 | 2015 | 152 | 60 million | Skip connections; also in small sizes, as ResNet-18 |
#
# **Why does VGG stack small kernels?** Three 3 × 3 layers have the same receptive field as one
# 7 × 7 layer. With $C$ channels in and out, they have $3 \cdot 9 C^2 = 27 C^2$ weights instead of
# $49 C^2$. They also have three ReLUs instead of one, so they can compute more complex functions.

# %%
cg.manual_seed(0)
stacks = {
    "one 7 × 7": nn.Sequential(nn.Conv2d(64, 64, 7, bias=False)),
    "three 3 × 3": nn.Sequential(*[nn.Conv2d(64, 64, 3, bias=False) for _ in range(3)]),
}
for (name, stack), per_channel_pair in zip(stacks.items(), [49, 27]):
    x = cg.randn(64, 11, 11, requires_grad=True)
    stack(x)[0, 2, 2].backward()
    field, weights = (x.grad[0] != 0).sum().item(), sum(w.numel() for w in stack.parameters())
    print(f"{name:12} reads {field} pixels, with {weights:,} weights")
    assert field == 7 * 7 and weights == per_channel_pair * 64**2

# %% [markdown]
# These networks are in `nn.models`. How can the later ones be deeper and yet have fewer parameters?
# Look at where the parameters are. (Add `nn.models.vgg16` to the list if you have a gigabyte of
# free memory.)

# %%
share = {}
for build in [nn.models.alexnet, nn.models.googlenet, nn.models.resnet18]:
    model, name = build(), build.__name__
    total = sum(parameter.numel() for parameter in model.parameters())
    linear = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    share[name] = sum(layer.weight.numel() for layer in linear) / total
    print(f"{name:10} {total:>11,} parameters, {share[name]:4.0%} in fully connected layers")

assert share["alexnet"] > 0.9 and share["resnet18"] < 0.1

# %% [markdown]
# AlexNet and VGG flatten their last maps into huge fully connected layers. The other two end in
# global pooling, as our CNN of lesson 9 did.
#
# Each of those two is a stack of one kind of block. GoogLeNet's **Inception block** lets four
# branches look at the same input, with kernels of size 1, 3 and 5 and a max pool, and joins their
# channels. A 1 × 1 convolution mixes the channels at each pixel. One stands before each larger
# kernel, to cut the number of channels and so the cost.

# %%
cg.manual_seed(0)
x = cg.randn(1, 192, 14, 14, requires_grad=True)
# Channels: 192 in. Branch 1 (1 × 1) makes 64. Branch 2 cuts to 96, then its 3 × 3 makes 128.
# Branch 3 cuts to 16, then its 5 × 5 makes 32. Branch 4 pools, then cuts to 32.
block = nn.InceptionBlock(192, 64, 96, 128, 16, 32, 32, large_size=5)
out = block(x)
viz.draw(out, depth=1, values=False, legend=False)

# %% [markdown]
# ResNet's block is the one that we built, with convolutions and batch normalization for $f$. Find
# the skip connection.

# %%
cg.manual_seed(0)
x = cg.randn(1, 64, 14, 14)
block = nn.BasicBlock(64, 64)
out = block(x)
viz.draw(out, depth=1, values=False, legend=False)

# %% [markdown]
# ## What is the network looking at?
#
# Backprop need not stop at the first layer's weights. One step more gives the gradient of a class's
# score with respect to the *pixels*. It is called a **saliency map**: it shows where a small change
# would move the score most. Here it is for our residual network, averaged over the test images of
# each digit. We multiply it by each pixel's standard deviation, so that pixels which are always
# blank do not count. More ink on a red pixel raises that digit's score, and on a blue pixel lowers
# it.


# %%
def saliency(model, images, label):
    """For each pixel, how it moves the score of the class `label` against the mean score."""
    images = images.detach().requires_grad_()
    scores = model(images)
    (scores[:, label] - scores.mean(1)).sum().backward()
    return images.grad


residual = trained["skips"]
spread = images.std(0)[0]
maps = [saliency(residual, test_images[test_labels == n], n).mean(0)[0] * spread for n in range(6)]

fig, axes = plt.subplots(2, 6, figsize=(9, 3.4), layout="constrained")
for digit, ((top, bottom), heat) in enumerate(zip(axes.T, maps)):
    top.imshow(test_images[test_labels == digit].mean(0)[0], cmap="gray_r")
    bottom.imshow(heat, cmap="RdBu_r", vmin=-heat.abs().max(), vmax=heat.abs().max())
    top.set_title(f"the mean {digit}")
    bottom.set_title(f"saliency for {digit}")
plt.setp(axes, xticks=[], yticks=[])
plt.show()

assert maps[0][3:5, 3:5].mean() < 0 < maps[1][3:5, 3:5].mean()  # the middle of the image

# %% [markdown]
# Ink in the middle counts against a 0, and for a 1. A map does not look like its digit: it shows
# what makes that digit different from the others.
#
# ## A pretrained ResNet-18
#
# The same function works on a network that was trained on ImageNet. The next cell fetches its
# weights (47 MB, from the `timm` project, Apache 2.0). It needs the internet, and
# `pip install huggingface_hub`. Without them, the lesson goes on without this picture.

# %% tags=["network"]
source = ("timm/resnet18.a1_in1k", "model.safetensors")
try:
    import huggingface_hub as hub
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()  # a saved notebook cannot show them
    weights_file = hub.try_to_load_from_cache(*source)
    if weights_file is None:
        hub.get_hf_file_metadata(hub.hf_hub_url(*source), timeout=5)  # does the server answer?
        weights_file = hub.hf_hub_download(*source)
except Exception as error:
    weights_file = None
    print(f"Could not fetch the weights. {type(error).__name__}: {error}")

# %%
if weights_file is None:
    print("Skipped, since it needs the weights: ResNet-18's answer and its saliency map.")
else:
    resnet = nn.models.resnet18()
    resnet.load_state_dict(cg.load(weights_file))  # the trained weights replace the random ones
    resnet.eval()

    photo = datasets.photograph()  # by danielbuechele, CC BY 2.0
    mean, std = cg.tensor([0.485, 0.456, 0.406]), cg.tensor([0.229, 0.224, 0.225])
    scaled = (photo - mean[:, None, None]) / std[:, None, None]  # as its training images were

    names = {442: "bell cote", 483: "castle", 663: "monastery", 698: "palace"}  # 4 of the 1,000
    chances, classes = resnet(scaled[None])[0].softmax(0).topk(3)
    for chance, number in zip(chances.tolist(), classes.tolist()):
        print(f"{chance:4.0%}  {names.get(number, f'class {number}')}")

    heat = saliency(resnet, scaled[None], classes[0]).abs().amax(1)  # the largest of the channels
    smooth = F.avg_pool2d(heat, 21, stride=1, padding=10)[0]

    fig, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
    axes[0].imshow(photo.permute(1, 2, 0))
    axes[1].imshow(heat[0], cmap="inferno", vmax=np.quantile(heat.numpy(), 0.99))
    axes[2].imshow(photo.mean(0), cmap="gray")
    axes[2].imshow(smooth, cmap="inferno", alpha=0.65)
    for ax, title in zip(
        axes, ["photograph", "size of the gradient", "blurred, on the photograph"]
    ):
        ax.set(title=title, xticks=[], yticks=[])
    plt.show()

    tower, sky = smooth[60:170, 50:150], smooth[:70, 160:]
    assert classes[0].item() in names and tower.mean() > 1.5 * sky.mean()

# %% [markdown]
# The photograph shows a pagoda, for which ImageNet has no class. The network chooses a bell cote, a
# small tower for bells. Its gradient came back through 18 layers by the rules that you know:
# upstream times local, and add at the forks.
#
# The gradient changes a lot from one pixel to the next, so we also show it blurred. Bright means
# large. It is larger on and around the tower than on the open sky.
#
# Read such maps with care. They show what a *tiny* change to the image would do. They do not fully
# explain the network's decision.
#
# ## What to remember
#
# - A gradient is a product with a factor for each layer, so it tends to vanish or explode.
# - ReLU, careful initialization and normalization keep the factors near 1. A skip connection adds a
#   path on which the factor is exactly 1.
# - The gradient with respect to the input shows what a network is sensitive to.
#
# ## Exercises
#
# **10.1** In a chain of ten layers, each on one number, every layer has the slope $f'(x) = 0.1$. By
# what factor is the gradient multiplied on its way through them all? And with a skip connection
# around each layer?

# %%
plain_factor = ...
factor_with_skips = ...

mark("10.1", plain_factor, factor_with_skips)

# %% [markdown]
# **10.2** Write the backward pass of a residual block, in NumPy. Return `dx, dW`.


# %%
def residual_forward(x, W):
    f = np.tanh(x @ W)
    return x + f, (x, W, f)


def residual_backward(dout, cache):
    raise NotImplementedError


mark("10.2", residual_forward, residual_backward)

# %% [markdown]
# **10.3** Count the weights, without biases, in two ways of going from 256 channels to 256. The
# first is one 3 × 3 convolution. The second is the **bottleneck** of the deeper ResNets: a 1 × 1
# down to 64 channels, a 3 × 3 that keeps 64, and a 1 × 1 back up.

# %%
direct_weights = ...
bottleneck_weights = ...

mark("10.3", direct_weights, bottleneck_weights)

# %% [markdown]
# **10.4** The pixels' gradient can also fool a network. Return the images with each pixel moved by
# `size`, up or down, whichever *raises* the cross-entropy. The results are **adversarial
# examples**. Afterwards, try `fool(residual, test_images, test_labels, 0.15)`. Can you still read
# the digits? Can the network?


# %%
def fool(model, images, labels, size):
    raise NotImplementedError


mark("10.4", fool)
