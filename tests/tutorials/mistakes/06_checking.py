"""Typical wrong answers to lesson 6. The mark must say what each cell's first line does."""
# ruff: noqa: F821


# %%
# says: a central difference would be nearer
def numerical_gradient(f, x, h=1e-5):
    steps = h * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(f(x + step) - f(x)) / h for step in steps], x.shape)


mark("6.1", numerical_gradient)


# %%
# says: leaves x changed
def numerical_gradient(f, x, h=1e-5):
    gradient = np.zeros(x.shape)
    for position in np.ndindex(x.shape):
        x[position] += h
        above = f(x)
        x[position] -= 2 * h
        gradient[position] = (above - f(x)) / (2 * h)
    return gradient


mark("6.1", numerical_gradient)


# %%
# says: even += keeps only one
def mended_pick_backward(dout, cache):
    table, positions = cache
    dtable = np.zeros_like(table)
    dtable[positions] += dout  # blamed
    return dtable


mark("6.2", pick_forward, mended_pick_backward)


# %%
# says: The mistake with `dout`
x, dout = 2, 3

mark("6.3", x, dout)


# %%
# says: the local gradient would slip
x, dout = 1, -1

mark("6.3", x, dout)


# %%
# says: dx is wrong
def normalize_backward(dout, cache):
    x, length = cache
    return dout / length  # blamed


mark("6.4", normalize_forward, normalize_backward)

# %%
# says: cancel out
mark("6.3", -1, -1)
