"""Solutions to lesson 10. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
plain_factor = 0.1**10
factor_with_skips = (1 + 0.1) ** 10  # about 2.6

mark("10.1", plain_factor, factor_with_skips)


# %%
def residual_forward(x, W):
    f = np.tanh(x @ W)
    return x + f, (x, W, f)


def residual_backward(dout, cache):
    x, W, f = cache
    dz = dout * (1 - f**2)
    return dout + dz @ W.T, x.T @ dz  # dx has a share from the skip, and one from the layer


mark("10.2", residual_forward, residual_backward)

# %%
direct_weights = 256 * 256 * 3 * 3
bottleneck_weights = 64 * 256 + 64 * 64 * 3 * 3 + 256 * 64  # less than an eighth as many

mark("10.3", direct_weights, bottleneck_weights)


# %%
def fool(model, images, labels, size):
    images = images.clone().requires_grad_()
    F.cross_entropy(model(images), labels).backward()
    return images.detach() + size * images.grad.sign()


mark("10.4", fool)
