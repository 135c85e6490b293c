"""Solutions to lesson 7. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
steps_in_10_epochs = 10 * 391  # 390 full batches, and one of 80
calmer_batch_size = 128 * 3**2

mark("7.1", steps_in_10_epochs, calmer_batch_size)


# %%
def minibatches(x, y, batch_size, rng):
    order = rng.permutation(len(x))
    batches = [order[start : start + batch_size] for start in range(0, len(x), batch_size)]
    return [(x[rows], y[rows]) for rows in batches]


mark("7.2", minibatches)


# %%
def per_sample_dW(x, dout):
    return x[:, :, None] * dout[:, None, :]  # an outer product for each example


mark("7.3", per_sample_dW)


# %%
def adam_step(w, g, m, s, t, lr, beta1=0.9, beta2=0.999, eps=1e-8):
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * g**2
    m_hat, s_hat = m / (1 - beta1**t), s / (1 - beta2**t)
    return w - lr * m_hat / (np.sqrt(s_hat) + eps), m, s


mark("7.4", adam_step)
