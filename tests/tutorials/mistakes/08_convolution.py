"""Typical wrong answers to lesson 8. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: a grey image
mark("8.1", (64, 112, 112), 64 * 49)

# %%
# says: output_shape is not right
mark("8.1", (64, 112.5, 112.5), 9408)

# %%
# says: flipped
mark("8.2", lambda w, n: np.transpose([np.convolve(unit, w, "valid") for unit in np.eye(n)]))


# %%
# says: dx is wrong
def conv_backward(dout, cache):
    x, w = cache
    k = len(w)
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    for i, j in np.ndindex(dout.shape):
        dx[i : i + k, j : j + k] = dout[i, j] * w  # blamed
        dw += dout[i, j] * x[i : i + k, j : j + k]
    return dx, dw


mark("8.3", conv_forward, conv_backward)

# %%
# says: to the left
mark("8.4", [[0, 0, 0], [0, 0, 1], [0, 0, 0]])
