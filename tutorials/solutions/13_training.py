"""Solutions to lesson 13. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
weight_std = np.sqrt(2 / (32 * 3 * 3))  # an output reads a 3 × 3 window of 32 channels
expected_first_loss = np.log(1000)

mark("13.1", weight_std, expected_first_loss)


# %%
def layernorm_forward(x, gamma, beta):
    std = np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
    x_hat = (x - x.mean(axis=1, keepdims=True)) / std
    return gamma * x_hat + beta, (std, x_hat, gamma)


def layernorm_backward(dout, cache):
    std, x_hat, gamma = cache
    g = dout * gamma
    through_mean = g.mean(axis=1, keepdims=True)
    through_std = x_hat * (g * x_hat).mean(axis=1, keepdims=True)
    dx = (g - through_mean - through_std) / std
    return dx, (dout * x_hat).sum(axis=0), dout.sum(axis=0)


mark("13.2", layernorm_forward, layernorm_backward)


# %%
def dropout_forward(x, keep, p=0.25):
    return x * keep / (1 - p), (keep, p)


def dropout_backward(dout, cache):
    keep, p = cache
    return dout * keep / (1 - p)  # the same mask and the same scale as in the forward pass


mark("13.3", dropout_forward, dropout_backward)


# %%
def epoch_to_keep(losses, patience):
    best = 0
    for epoch, loss in enumerate(losses):
        if loss < losses[best]:
            best = epoch
        if epoch - best == patience:
            break
    return best


mark("13.4", epoch_to_keep)
