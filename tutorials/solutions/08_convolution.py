"""Solutions to lesson 8. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
side = (224 + 2 * 3 - 7) // 2 + 1
output_shape = (64, side, side)
parameters = 64 * 3 * 7 * 7

mark("8.1", output_shape, parameters)


# %%
def toeplitz(w, n):
    T = np.zeros((n - len(w) + 1, n))
    for i in range(len(T)):
        T[i, i : i + len(w)] = w
    return T


mark("8.2", toeplitz)


# %%
def conv_forward(x, w):
    height, width = w.shape
    out = np.zeros((x.shape[0] - height + 1, x.shape[1] - width + 1))
    for i, j in np.ndindex(out.shape):
        out[i, j] = np.sum(x[i : i + height, j : j + width] * w)
    return out, (x, w)


def conv_backward(dout, cache):
    x, w = cache
    height, width = w.shape
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    for i, j in np.ndindex(dout.shape):
        dx[i : i + height, j : j + width] += dout[i, j] * w  # windows overlap, so their shares add
        dw += dout[i, j] * x[i : i + height, j : j + width]
    return dx, dw


mark("8.3", conv_forward, conv_backward)

# %%
move_right = [[0, 0, 0], [1, 0, 0], [0, 0, 0]]  # each pixel copies its neighbour on the left

mark("8.4", move_right)
