"""Typical wrong answers to lesson 13. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: That is the variance
mark("13.1", 2 / 288, 6.91)

# %%
# says: a 3 × 3 window
mark("13.1", 0.25, 6.91)

# %%
# says: expected_first_loss is not right
mark("13.1", 0.0833, 3)


# %%
# says: dx is wrong
def layernorm_backward(dout, cache):
    std, x_hat, gamma = cache
    dx = dout * gamma / std  # blamed
    return dx, (dout * x_hat).sum(axis=0), dout.sum(axis=0)


mark("13.2", layernorm_forward, layernorm_backward)


# %%
# says: dx is wrong
def dropout_backward(dout, cache):
    keep, p = cache
    return dout * keep  # blamed


mark("13.3", dropout_forward, dropout_backward)

# %%
# says: Training has stopped before that
mark("13.4", lambda losses, patience: np.argmin(losses))

# %%
# says: Another epoch is better
mark("13.4", lambda losses, patience: np.argmax(np.diff(losses) > 0))
