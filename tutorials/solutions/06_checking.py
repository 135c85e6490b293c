"""Solutions to lesson 6. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821


# %%
def numerical_gradient(f, x, h=1e-5):
    gradient = np.zeros(x.shape)
    for position in np.ndindex(x.shape):
        step = np.zeros(x.shape)
        step[position] = h
        gradient[position] = (f(x + step) - f(x - step)) / (2 * h)
    return gradient


mark("6.1", numerical_gradient)


# %%
def mended_pick_backward(dout, cache):
    table, positions = cache
    dtable = np.zeros_like(table)
    np.add.at(dtable, positions, dout)
    return dtable


mark("6.2", pick_forward, mended_pick_backward)


# %%
x = 2  # 3x equals 3x² only at 0 and 1
dout = -1  # abs changes only a negative number

mark("6.3", x, dout)


# %%
def normalize_forward(x):
    length = np.sqrt(np.sum(x**2, axis=1, keepdims=True))
    return x / length, (x, length)


def normalize_backward(dout, cache):
    x, length = cache
    dlength = np.sum(dout * -x / length**2, axis=1, keepdims=True)
    return dout / length + dlength * x / length  # the direct share, and the one through length


mark("6.4", normalize_forward, normalize_backward)
