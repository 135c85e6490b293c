"""Typical wrong answers to lesson 7. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: short batch is missing
mark("7.1", 3900, 1152)

# %%
# says: 1.73 times smaller
mark("7.1", 3910, 384)


# %%
# says: lost their labels
def minibatches(x, y, batch_size, rng):
    x, y = rng.permutation(x), rng.permutation(y)
    return [(x[i : i + batch_size], y[i : i + batch_size]) for i in range(0, len(x), batch_size)]


mark("7.2", minibatches)


# %%
# says: the same batches
def minibatches(x, y, batch_size, rng):
    return [(x[i : i + batch_size], y[i : i + batch_size]) for i in range(0, len(x), batch_size)]


mark("7.2", minibatches)

# %%
# says: That is their sum
mark("7.3", lambda x, dout: x.T @ dout)


# %%
# says: m and s are right, but w is not
def adam_step(w, g, m, s, t, lr, beta1=0.9, beta2=0.999, eps=1e-8):
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * g**2
    return w - lr * m / (np.sqrt(s) + eps), m, s


mark("7.4", adam_step)


# %%
# says: Shuffle, and then cut
def minibatches(x, y, batch_size, rng):
    starts = rng.permutation(range(0, len(x), batch_size))
    return [(x[i : i + batch_size], y[i : i + batch_size]) for i in starts]


mark("7.2", minibatches)
