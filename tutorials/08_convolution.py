# %% [markdown]
# # 8. Convolution
#
# A linear layer is **fully connected**: it joins every input to every output, each pair by a weight
# of its own. It does not know that two pixels are neighbours, or that an edge looks the same in any
# part of a picture. It has to learn that again for each place.
#
# **The idea of this lesson:** slide one small set of weights along the input. That is still a
# linear layer, so you already know its gradients.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import datasets, nn, optim, viz
from chalkgrad.autograd.functional import jacobian
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## Smoothing a signal
#
# To smooth a noisy signal, replace each value by the mean of the nine around it. The nine weights,
# here all 1/9, are the **kernel**, or filter. The part of the input under them is the **window**.
# Sliding the kernel along, with a weighted sum at each position, is a **convolution**.

# %%
cg.manual_seed(0)
t = cg.linspace(0, 12, 200)
clean = cg.sin(t)
noisy = clean + 0.3 * cg.randn(200)
smooth = cg.convolve(noisy, cg.ones(9) / 9, mode="same")  # "same": as long as the input

fig, ax = plt.subplots(figsize=(7, 3))
ax.plot(t, noisy, ".", color="silver", label="noisy")
ax.plot(t, clean, "--", color="black", label="clean")
ax.plot(t, smooth, label="mean of 9")
ax.legend(loc="lower left")
plt.show()

assert (smooth - clean).std() < (noisy - clean).std() / 2

# %% [markdown]
# ## The same as an integral
#
# For functions of a continuous variable, the sum becomes an integral:
#
# $$(f * g)(t) = \int_{-\infty}^{\infty} f(\tau)\, g(t - \tau)\, d\tau$$
#
# Our nine equal weights become the **box kernel**: $g = 1/a$ between $-a/2$ and $a/2$, and 0
# elsewhere. Then $(f * g)(t)$ is the mean of $f$ from $t - a/2$ to $t + a/2$. Take $a = 1$, and let
# $f$ be a box too. The integral is the area in which the two boxes overlap, which is $1 - |t|$
# until they no longer touch. A sum over small steps $d\tau$ gives the same triangle.

# %%
d_tau = 0.01
tau = cg.arange(-200, 201) * d_tau
box = (tau.abs() < 0.505).float()
triangle = cg.convolve(box, box, mode="same") * d_tau
assert cg.allclose(triangle, (1 - tau.abs()).clamp(min=0), atol=2 * d_tau)

moved_box = box.roll(60)  # g(t − τ), at t = 0.6
fig, (left, right) = plt.subplots(1, 2, figsize=(8, 2.5), sharey=True, layout="constrained")
left.plot(tau, box, label="f(τ)")
left.plot(tau, moved_box, "--", label="g(0.6 − τ)")
left.fill_between(tau, box * moved_box, color="silver", label="area 0.4")
left.set(xlabel="τ", title="the two boxes at t = 0.6")
left.legend(loc="upper left")
right.plot(tau, triangle, "black")
right.plot(0.6, 0.4, "o", color="grey")
right.set(xlabel="t", title="(f * g)(t)")
plt.show()

# %% [markdown]
# ## Flipped or not
#
# There are two conventions. In mathematics, and in `cg.convolve`, the kernel is reversed before it
# slides: that is the minus sign in $g(t - \tau)$. The layers of deep learning libraries, such as
# `F.conv1d`, leave it as it is, which is strictly called a **cross-correlation**:
#
# $$y_i = \sum_k w_k\, x_{i+k}$$
#
# A symmetric kernel hides the difference, so try one that is not symmetric.


# %%
def slide(x, w):
    # conv1d expects axes for the examples and the channels; `None` adds an axis of length 1.
    return F.conv1d(x[None, None], w[None, None])[0, 0]


x = cg.tensor([2.0, 1.0, 0.0, 3.0, 5.0], requires_grad=True)
w = cg.tensor([1.0, 2.0, 3.0], requires_grad=True)
print("as it is:", slide(x, w).tolist())
print("flipped: ", cg.convolve(x, w, mode="valid").tolist())  # "valid": whole windows only

assert slide(x, w)[0] == 1 * 2 + 2 * 1 + 3 * 0
assert cg.equal(slide(x, w.flip(0)), cg.convolve(x, w, mode="valid"))

# %% [markdown]
# A network learns its kernels, and can learn them either way round, so the choice does not matter
# to it. From here on we do as the libraries do: no flip, and we still say "convolution".
#
# ## It is a matrix product
#
# Each output is a weighted sum of inputs, so $y = Tx$ for some matrix $T$. Row $i$ holds the
# kernel, moved $i$ places to the right. Such a matrix, constant along each diagonal, is a
# **Toeplitz matrix**. It is a linear layer in which most weights are zero, and the rest are shared.
#
# $$\begin{bmatrix} y_0 \\ y_1 \\ y_2 \end{bmatrix} =
# \begin{bmatrix} w_0 & w_1 & w_2 & 0 & 0 \\ 0 & w_0 & w_1 & w_2 & 0 \\ 0 & 0 & w_0 & w_1 & w_2
# \end{bmatrix} \begin{bmatrix} x_0 \\ x_1 \\ x_2 \\ x_3 \\ x_4 \end{bmatrix}$$
#
# So $T$ is also the Jacobian, and the engine can find it for us.

# %%
T = jacobian(lambda x: slide(x, w), x)
assert cg.equal(T @ x, slide(x, w))
T

# %% [markdown]
# ## Both gradients
#
# Write $\delta$ for the upstream gradient $\partial L / \partial y$. We choose 1, 10 and 100, so
# that each digit of a gradient shows which output it came from.
#
# **The input.** Going back through a matrix multiplies by its transpose:
# $\partial L / \partial x = T^\top \delta$. The rows of $T^\top$ are the columns of $T$, and down a
# column the kernel reads *backwards*. So this is a convolution again, of $\delta$ with the flipped
# kernel, in every place where the two overlap at all.

# %%
upstream = cg.tensor([1.0, 10.0, 100.0])
x.grad = None
slide(x, w).backward(upstream)
print("dx =", x.grad.tolist())

assert cg.equal(x.grad, T.T @ upstream)
assert cg.equal(x.grad, slide(F.pad(upstream, (2, 2)), w.flip(0)))  # two zeros at each end

# %% [markdown]
# **The kernel.** Each weight is used once for each output. That is a fork, and at a fork gradients
# add. The sum is one more convolution: this time $\delta$ slides along $x$.
#
# $$\frac{\partial L}{\partial w_k} = \sum_i \delta_i\, x_{i+k}$$

# %%
w.grad = None
slide(x, w).backward(upstream)
print("dw =", w.grad.tolist())

assert w.grad[0] == 1 * x[0] + 10 * x[1] + 100 * x[2]
assert cg.equal(w.grad, slide(x, upstream))

# %% [markdown]
# This too is a matrix product. Put each window of the input in a row of a matrix $X$. Then
# $y = Xw$, so $X$ is the Jacobian for the kernel, and $\partial L / \partial w = X^\top \delta$:
#
# $$\begin{bmatrix} y_0 \\ y_1 \\ y_2 \end{bmatrix} =
# \begin{bmatrix} x_0 & x_1 & x_2 \\ x_1 & x_2 & x_3 \\ x_2 & x_3 & x_4 \end{bmatrix}
# \begin{bmatrix} w_0 \\ w_1 \\ w_2 \end{bmatrix}$$
#
# Libraries often compute convolutions in this way, which is called **im2col**.

# %%
X = cg.stack([x[i : i + 3] for i in range(3)]).detach()
assert cg.equal(X, jacobian(lambda w: slide(x, w), w))
assert cg.equal(X.T @ upstream, slide(x, upstream))
X

# %% [markdown]
# ## Two dimensions
#
# On an image, the window is a square, and it slides along each row in turn. This is window 4,
# counted from 0.

# %%
patch = [[1, 2, 0, 1], [0, 1, 3, 2], [2, 0, 1, 0], [1, 1, 0, 2]]
kernel = [[1, 0], [2, -1]]
viz.plot_convolution(patch, kernel, step=4)
plt.show()

# %% [markdown]
# The backward pass visits the same windows. At each, the kernel times $\delta$ is added to that
# window of $\partial L / \partial x$, and the window of $x$ times $\delta$ is added to
# $\partial L / \partial w$. Change `step`, from 0 to 8, to watch the sums grow. For a lecture,
# `viz.animate_convolution(patch, kernel)` plays them.

# %%
viz.plot_convolution(patch, kernel, step=1, backward=True)
plt.show()

# %% [markdown]
# ## What nine numbers can do
#
# A batch of images has the shape `(examples, channels, height, width)`. A grey image has one
# **channel**, and a colour image three. A layer's kernels have the shape
# `(kernels, channels, height, width)`, and each kernel makes one channel of the output, called a
# **feature map**. Here are five kernels, on a photograph by danielbuechele (CC BY 2.0).

# %%
photo = datasets.photograph(gray=True)[None]
kernels = {
    "identity": cg.tensor([[0.0, 0, 0], [0, 1, 0], [0, 0, 0]]),
    "blur": cg.ones(3, 3) / 9,
    "vertical edges": cg.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]),
    "horizontal edges": cg.tensor([[-1.0, -2, -1], [0, 0, 0], [1, 2, 1]]),
    "all edges": cg.tensor([[-1.0, -1, -1], [-1, 8, -1], [-1, -1, -1]]),
}
weight = cg.stack(list(kernels.values()))[:, None]
maps = F.conv2d(photo, weight)
print(photo.shape, "with", weight.shape, "gives", maps.shape)

fig, axes = plt.subplots(2, 5, figsize=(11, 3.7), height_ratios=[1, 3], layout="constrained")
for (top, bottom), (name, entries), feature_map in zip(axes.T, kernels.items(), maps[0]):
    top.imshow(entries.clamp(max=3), cmap="RdBu_r", vmin=-5, vmax=5)
    for (i, j), entry in np.ndenumerate(entries.numpy()):
        top.text(j, i, "1/9" if name == "blur" else f"{entry:g}", ha="center", va="center", size=8)
    top.set(title=name, xticks=[], yticks=[])
    black, white = (-2, 2) if "edges" in name else (0, 1)
    bottom.imshow(feature_map[40:170, 20:150], cmap="gray", vmin=black, vmax=white)  # a close-up
    bottom.axis("off")
plt.show()

assert cg.allclose(maps[0, 0], photo[0, 0, 1:-1, 1:-1], atol=1e-5)

# %% [markdown]
# The weights of an edge kernel add up to zero. So it gives zero (mid-grey) wherever the picture is
# flat, and responds where one side of its window is brighter than the other. The kernel with
# 8 in the middle compares a pixel with its eight neighbours, so it finds edges in every direction.
#
# People designed those kernels. But we have the kernel's gradient, so we can *learn* one.
# `nn.Conv2d(channels, kernels, kernel_size)` is a layer that starts with random kernels. We give it
# only the photograph and its map of vertical edges:

# %%
cg.manual_seed(0)
learner = nn.Conv2d(1, 1, kernel_size=3, bias=False)
optimizer = optim.Adam(learner.parameters(), lr=0.3)
crop = photo[:, :, 80:144, 40:104] - photo.mean()
target = F.conv2d(crop, weight[2:3])
for _ in range(300):
    optimizer.zero_grad()
    F.mse_loss(learner(crop), target).backward()
    optimizer.step()

assert cg.allclose(learner.weight[0, 0], kernels["vertical edges"], atol=0.05)
print(learner.weight[0, 0].detach().numpy().round(1) + 0)  # adding 0 turns -0 into 0

# %% [markdown]
# ## Several channels
#
# With several input channels, a kernel has one square of weights for each channel $c$. The results
# are added, with one bias for each kernel. So entry $(i, j)$ of the output channel $o$ is
#
# $$y_{o,i,j} = b_o + \sum_c \sum_u \sum_v w_{o,c,u,v}\; x_{c,\,i+u,\,j+v}$$

# %%
cg.manual_seed(0)
colour_layer = nn.Conv2d(3, 4, kernel_size=3)  # 3 channels in, and 4 out
small_image = cg.randn(3, 5, 5)
y = colour_layer(small_image)

for o, i, j in np.ndindex(*y.shape):
    window = small_image[:, i : i + 3, j : j + 3]  # it covers all three channels
    entry = colour_layer.bias[o] + (colour_layer.weight[o] * window).sum()
    assert cg.isclose(y[o, i, j], entry, atol=1e-5)
print(small_image.shape, "with", colour_layer.weight.shape, "gives", y.shape)

# %% [markdown]
# ## Padding, stride and the size of the output
#
# The photograph shrank from 224 to 222, because the window must stay inside the image. **Padding**
# adds a border of $p$ zeros to prevent that. A **stride** of $s$ moves the window $s$ places at a
# time, to shrink the output on purpose. Here $p = 1$ and $s = 2$:

# %%
viz.plot_convolution(np.arange(25).reshape(5, 5) % 4, np.eye(3), step=1, padding=1, stride=2)
plt.show()

# %% [markdown]
# Say that a side of the input is $n$ long, and a side of the kernel $k$. The padded input is
# $n + 2p$ long. The first window takes up $k$ of that, and every whole stride in what is left gives
# one more window. The brackets mean "round down":
#
# $$\text{output size} = \left\lfloor \frac{n + 2p - k}{s} \right\rfloor + 1$$

# %%
for n, k, p, s in [(7, 3, 0, 1), (7, 3, 0, 2), (7, 3, 0, 3), (7, 3, 1, 1), (7, 2, 1, 1)]:
    size = F.conv2d(cg.ones(1, 1, n, n), cg.ones(1, 1, k, k), padding=p, stride=s).shape[-1]
    print(f"input {n}, kernel {k}, padding {p}, stride {s}: output {size}")
    assert size == (n + 2 * p - k) // s + 1

# %% [markdown]
# Many books write this as $(N - F)/\text{stride} + 1$, for an input of size $N$ and a filter of
# size $F$. With $N = 7$ and $F = 3$, the strides 1, 2 and 3 give 5, 3 and 2.33. So stride 3 does
# not fit. The library rounds down to 2, and never reads the last row and column. Their gradient is
# zero:

# %%
square = cg.ones(1, 7, 7, requires_grad=True)
F.conv2d(square, cg.ones(1, 1, 3, 3), stride=3).sum().backward()
assert square.grad[0, :6, :6].all() and square.grad.sum() == 36
square.grad[0]

# %% [markdown]
# To keep the size at stride 1, we need $p = (k - 1)/2$. For an **even kernel** that is no whole
# number: it has no middle entry. One side must get more zeros than the other, and then the picture
# moves by half a pixel in each layer. That is why kernels are nearly always odd.

# %%
even = odd = (cg.arange(31) == 15).float()  # one spike, at 15
for _ in range(10):
    odd = slide(F.pad(odd, (1, 1)), cg.ones(3) / 3)
    even = slide(F.pad(even, (0, 1)), cg.ones(2) / 2)

fig, ax = plt.subplots(figsize=(6, 2.5))
ax.axvline(15, color="black", linestyle=":", label="the spike")
ax.plot(odd, ".-", label="10 blurs of size 3")
ax.plot(even, ".-", label="10 blurs of size 2")
ax.legend()
plt.show()

assert odd.argmax() == 15 and even.argmax() == 15 - 10 / 2

# %% [markdown]
# ## 750 million parameters, or 448
#
# Take a small colour image, 64 pixels a side, and make 16 feature maps of it. Each kernel reaches
# through all three channels, so it has $3 \times 3 \times 3$ weights, and a bias. A fully
# connected layer between the same inputs and outputs would need a weight for every pair.

# %%
cg.manual_seed(0)
layer = nn.Conv2d(3, 16, kernel_size=3)
image = cg.rand(1, 3, 64, 64)
out = layer(image)

shared = sum(parameter.numel() for parameter in layer.parameters())  # numel: number of entries
connected = (image.numel() + 1) * out.numel()
print(f"{image.shape} to {out.shape}: fully connected {connected:,}, convolution {shared}")
assert shared == 16 * (3 * 3 * 3 + 1) == 448 and connected > 750_000_000

# %% [markdown]
# The saving comes from two assumptions: that what matters is local, and that it is the same in
# every place. The second has a name, **equivariance**: move the input, and the output moves with
# it.

# %%
moved = layer(image.roll(5, dims=3))  # five pixels to the right
assert cg.allclose(moved[..., 5:], out[..., :-5], atol=1e-5)

# %% [markdown]
# ## What to remember
#
# - A convolution is a linear layer whose few weights are used in every place.
# - Both gradients are convolutions. For the input, the flipped kernel slides along the padded
#   upstream gradient. For the kernel, the upstream gradient slides along the input.
# - The number of parameters depends on the kernels and the channels, not on the image's size.
#
# ## Exercises
#
# **8.1** ResNet, which you will meet in lesson 10, begins with 64 kernels of size 7, with stride 2,
# padding 3 and no bias. Its input is a colour image, 224 pixels a side. On paper, find the shape of
# one image's output, as `(channels, height, width)`, and the number of parameters.

# %%
output_shape = ...
parameters = ...

mark("8.1", output_shape, parameters)

# %% [markdown]
# **8.2** In NumPy, build the Toeplitz matrix $T$ that slides the kernel `w`, unflipped, along a
# signal of length `n`.


# %%
def toeplitz(w, n):
    raise NotImplementedError


mark("8.2", toeplitz)

# %% [markdown]
# **8.3** Here is a convolution of one image with one kernel, in NumPy. Write its backward pass, and
# return `dx, dw`.


# %%
def conv_forward(x, w):
    height, width = w.shape
    out = np.zeros((x.shape[0] - height + 1, x.shape[1] - width + 1))
    for i, j in np.ndindex(out.shape):
        out[i, j] = np.sum(x[i : i + height, j : j + width] * w)
    return out, (x, w)


def conv_backward(dout, cache):
    raise NotImplementedError


mark("8.3", conv_forward, conv_backward)

# %% [markdown]
# **8.4** Design a 3 × 3 kernel, as a list of rows, that moves a picture one pixel to the *right*
# when `F.conv2d` applies it with `padding=1`.

# %%
move_right = ...

mark("8.4", move_right)
