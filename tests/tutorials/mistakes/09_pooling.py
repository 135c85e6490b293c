"""Typical wrong answers to lesson 9. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: field_width is not right
mark("9.1", 400, 14)


# %%
# says: 4 times too large
# says: where the forward pass takes a mean
def average_backward(dout, cache):
    return dout.repeat(2, axis=0).repeat(2, axis=1)  # blamed


mark("9.2", average_forward, average_backward)


# %%
# says: dx is wrong
def max_backward(dout, x):
    dx = np.zeros_like(x)
    for i in range(len(dout)):
        dx[i + x[i : i + 3].argmax()] = dout[i]  # blamed
    return dx


mark("9.3", max_forward, max_backward)


# %%
# says: two entries of a window tie
def max_backward(dout, x):
    dx = np.zeros_like(x)
    for i in range(len(dout)):
        dx[i : i + 3] += dout[i] * (x[i : i + 3] == x[i : i + 3].max())  # blamed
    return dx


mark("9.3", max_forward, max_backward)

# %%
# says: At a shift of -4
mark("9.4", lambda: mlp)

# %%
# says: one channel
mark("9.1", 25, 16)
