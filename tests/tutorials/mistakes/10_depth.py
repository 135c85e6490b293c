"""Typical wrong answers to lesson 10. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: only the path that skips
mark("10.1", 1e-10, 1)


# %%
# says: dx is wrong
def residual_backward(dout, cache):
    x, W, f = cache
    dz = dout * (1 - f**2)
    return dz @ W.T, x.T @ dz  # blamed


mark("10.2", residual_forward, residual_backward)

# %%
# says: bottleneck_weights is not right
mark("10.3", 589_824, 64 * 256 + 64 * 9 + 256 * 64)


# %%
# says: it helps the network
def fool(model, images, labels, size):
    F.cross_entropy(model(images.requires_grad_()), labels).backward()
    return images - size * images.grad.sign()


mark("10.4", fool)


# %%
# says: should move by just
def fool(model, images, labels, size):
    F.cross_entropy(model(images.requires_grad_()), labels).backward()
    return images + size * images.grad


mark("10.4", fool)
