# %% [markdown]
# # 10. Depth: vanishing gradients and ResNet
#
# Each layer builds on the patterns that the last one found, so more layers should be better. Yet
# for years, very deep networks would not train. One reason is the chain rule itself: a gradient is
# a product with a factor for each layer, and long products tend to zero or to infinity.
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
from chalkgrad.utils.data import DataLoader, TensorDataset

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
# So the first remedy is ReLU with a gain of $\sqrt{2}$, known as **He initialisation**. But that is
# a balance on a knife's edge, and nothing holds it once training moves the weights.
#
# ## A path round the layer
#
# In place of $y = f(x)$, compute $y = x + f(x)$. The extra arrow is a **skip connection**, and the
# whole is a **residual block**. Now $x$ is a fork, so its gradient is the sum of two shares:
#
# $$\frac{\partial L}{\partial x} = \frac{\partial L}{\partial y} \cdot \big(1 + f'(x)\big)$$
#
# Here $f$ is a sigmoid, far out on its flat part.

# %%
x = cg.tensor(5.0, requires_grad=True)
f = cg.sigmoid(x)
y = x + f
y.backward()
assert 1 < x.grad < 1.01
viz.draw(y)

# %% [markdown]
# Less than 1% of the gradient gets through the sigmoid, but all of it goes round. Let us try that
# on a network of 32 layers. The two models below start from the *same weights*, as `nn.Linear`
# draws them, with a gain of about 0.6. They differ only in `x +`.


# %%
class Block(nn.Module):
    def __init__(self, skip):
        super().__init__()
        self.f = nn.MLP([32, 32, 32], activation="relu")
        self.skip = skip

    def forward(self, x):
        return x + self.f(x) if self.skip else self.f(x)


def deep_network(skip):
    cg.manual_seed(0)
    blocks = [Block(skip) for _ in range(15)]
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 32), *blocks, nn.Linear(32, 10))


images, labels = datasets.digits(train=True)
models = {"plain": deep_network(skip=False), "with skips": deep_network(skip=True)}

fig, ax = plt.subplots(figsize=(6.5, 4))
for name, model in models.items():
    F.cross_entropy(model(images), labels).backward()
    viz.plot_gradients(model, label=name, ax=ax)
ax.set_xticks([0, 15, 31], [1, 16, 32], rotation=0, ha="center")
plt.show()

plain, residual = models.values()
assert residual[1].weight.grad.norm() > 1e8 * plain[1].weight.grad.norm()

# %% [markdown]
# With skips, the first layer's gradient is over a hundred million times larger. Does it matter?

# %%
test_images, test_labels = datasets.digits(train=False)
loader = DataLoader(TensorDataset(images, labels), batch_size=64, shuffle=True)
losses, accuracy = {name: [] for name in models}, {}

for name, model in models.items():
    optimizer = optim.Adam(model.parameters(), lr=0.003)
    for _ in range(8):
        for image_batch, label_batch in loader:
            optimizer.zero_grad()
            loss = F.cross_entropy(model(image_batch), label_batch)
            loss.backward()
            optimizer.step()
            losses[name].append(loss.item())
    accuracy[name] = (model(test_images).argmax(1) == test_labels).float().mean().item()
    print(f"{name}: {accuracy[name]:.0%} of the test digits right")

viz.plot_losses(losses)
plt.show()

assert accuracy["plain"] < 0.3 and accuracy["with skips"] > 0.9

# %% [markdown]
# The plain network stays at $\ln 10 \approx 2.3$, the loss of a pure guess. The skips help on the
# way forward too: a block that has learnt nothing yet hands its input on, instead of scrambling it.
#
# Real networks add a third remedy. **Batch normalisation** shifts and scales each channel to mean 0
# and variance 1 over the minibatch, and then applies a learnt scale and shift. So the size of the
# weights before it no longer matters.

# %%
normalise = nn.BatchNorm2d(3)
maps = cg.randn(16, 3, 8, 8)
assert cg.allclose(normalise(1000 * maps + 50), normalise(maps), atol=1e-3)

# %% [markdown]
# It also keeps running averages, to use when there is only one image to classify. `model.eval()`
# switches to those, and `model.train()` switches back.
#
# ## Four landmarks
#
# The ImageNet contest was to sort photographs into 1,000 classes, with 1.2 million to learn from.
# Its history is one of growing depth.
#
# | Network | Year | Layers | Parameters | What it brought |
# |---|---|---|---|---|
# | AlexNet | 2012 | 8 | 61 million | ReLU in place of tanh; training on graphics cards (GPUs) |
# | VGG-16 | 2014 | 16 | 138 million | Only 3 × 3 kernels: two see as far as a 5 × 5, for less |
# | GoogLeNet | 2014 | 22 | 6.6 million | Branches side by side; cheap 1 × 1 kernels |
# | ResNet-18 | 2015 | 18 | 11.7 million | Skip connections, which allowed up to 152 layers |
#
# All four are in `nn.models`. Why are the later ones so much smaller? Look at where the parameters
# are. (Add `nn.models.vgg16` to the list if you have a gigabyte of memory to spare.)

# %%
dense_share = {}
for build in [nn.models.alexnet, nn.models.googlenet, nn.models.resnet18]:
    model, name = build(), build.__name__
    total = sum(parameter.numel() for parameter in model.parameters())
    dense = sum(layer.weight.numel() for layer in model.modules() if isinstance(layer, nn.Linear))
    dense_share[name] = dense / total
    print(f"{name:10} {total:>11,} parameters, {dense_share[name]:4.0%} in dense layers")

assert dense_share["alexnet"] > 0.9 and dense_share["resnet18"] < 0.1

# %% [markdown]
# AlexNet and VGG flatten their last maps into huge dense layers. The other two end in global
# pooling, as our CNN of lesson 9 did.
#
# Each of those two is a stack of one kind of block. GoogLeNet's **Inception block** lets four
# branches look at the same input, with kernels of size 1, 3 and 5 and a max pool, and joins their
# channels. A 1 × 1 convolution mixes the channels at each pixel. One stands before each larger
# kernel, to cut the number of channels and so the cost.

# %%
x = cg.randn(1, 192, 14, 14, requires_grad=True)
# Channels: 192 in. Branch 1 (1 × 1) makes 64. Branch 2 cuts to 96, then its 3 × 3 makes 128.
# Branch 3 cuts to 16, then its 5 × 5 makes 32. Branch 4 pools, then cuts to 32.
block = nn.InceptionBlock(192, 64, 96, 128, 16, 32, 32, large_size=5)
out = block(x)
viz.draw(out, depth=1, values=False, legend=False)

# %% [markdown]
# ResNet's block is the one that we built, with convolutions and batch normalisation for $f$. Find
# the skip connection.

# %%
x = cg.randn(1, 64, 14, 14)
block = nn.BasicBlock(64, 64)
out = block(x)
viz.draw(out, depth=1, values=False, legend=False)

# %% [markdown]
# ## What is the network looking at?
#
# Backprop need not stop at the first layer's weights. One step more gives the gradient of a class's
# score with respect to the *pixels*. Its size at each pixel is a **saliency map**: it shows where a
# small change would move the score most. First, on our residual network:


# %%
def saliency(model, image, label):
    """For each pixel, how strongly it moves the score of the class `label`."""
    image = image.detach().requires_grad_()
    model(image[None])[0, label].backward()
    return image.grad.abs().amax(0)  # the largest over the channels


fig, axes = plt.subplots(2, 6, figsize=(8, 2.8))
for (top, bottom), image, label in zip(axes.T, test_images, test_labels):
    top.imshow(image[0], cmap="gray_r")
    bottom.imshow(saliency(residual, image, label), cmap="inferno")
plt.setp(axes, xticks=[], yticks=[])
plt.show()

# Brighten the most salient pixel a little, and the score moves as the map says.
image, label = test_images[0], test_labels[0]
heat = saliency(residual, image, label)
nudged = image + 0.001 * (heat == heat.max())
change = residual(nudged[None])[0, label] - residual(image[None])[0, label]
assert cg.isclose(change.abs(), 0.001 * heat.max(), rtol=0.1)
assert heat[:, 0].mean() > heat.mean() / 2 and images[..., 0].mean() < 0.001  # the left edge

# %% [markdown]
# These maps are speckled, and even the left edge counts. Hardly any training digit has ink there,
# so nothing taught the network to ignore it.
#
# ## A pretrained ResNet-18
#
# The same function works on a network that was trained on ImageNet. The next cell fetches its
# weights (47 MB, from the `timm` project, Apache 2.0). It needs the internet, and
# `pip install huggingface_hub`. Without them, the lesson goes on without this picture.

# %% tags=["network"]
weights_file = None
try:
    from huggingface_hub import hf_hub_download

    weights_file = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
except Exception as error:
    print(f"Could not fetch the weights. {type(error).__name__}: {error}")

# %%
if weights_file is None:
    print("Skipped, for want of the weights: ResNet-18's verdict on the photograph, and its map.")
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

    heat = saliency(resnet, scaled, classes[0])
    noisy_copies = scaled + 0.4 * cg.randn(8, 3, 224, 224)
    smooth = sum(saliency(resnet, copy, classes[0]) for copy in noisy_copies) / 8

    fig, axes = plt.subplots(1, 3, figsize=(10, 3.5), layout="constrained")
    pictures = {"photograph": photo.permute(1, 2, 0), "saliency": heat, "mean of 8": smooth}
    for ax, (title, picture) in zip(axes, pictures.items()):
        ax.imshow(picture, cmap="inferno")
        ax.set(title=title, xticks=[], yticks=[])
    plt.show()

    tower, sky = smooth[60:170, 50:150], smooth[:70, 160:]
    assert classes[0].item() in names and tower.mean() > 2 * sky.mean()

# %% [markdown]
# The photograph shows a pagoda, for which ImageNet has no class. The network settles for a bell
# cote, a small tower for bells. Its gradient came back through 18 layers by the rules that you
# know: upstream times local, and add at the forks.
#
# One map alone is mostly speckle, on the sky as well as on the building. With so many ReLUs ready
# to switch, even a slight change to the image changes the gradient. Average the maps of a few noisy
# copies, a trick called SmoothGrad, and the building stands out.
#
# Read such maps with care. They tell what a *tiny* change to the image would do, which is less
# than telling why the network decided as it did.
#
# ## What to remember
#
# - A gradient is a product with a factor for each layer, so it tends to vanish or explode.
# - ReLU, careful initialisation and normalisation keep the factors near 1. A skip connection adds a
#   path on which the factor is exactly 1.
# - The gradient with respect to the input shows what a network is sensitive to.
#
# ## Exercises
#
# **10.1** In a chain of ten layers, each on one number, every layer has the slope $f'(x) = 0.1$. By
# what factor is the gradient multiplied on its way through them all? And with a skip connection
# round each layer?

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
