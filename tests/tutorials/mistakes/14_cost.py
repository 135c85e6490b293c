"""Typical wrong answers to lesson 14. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: wrong way round
mark("14.1", 150, 6)

# %%
# says: reverse_passes is not right
mark("14.1", 6, 1)

# %%
# says: the tangent of W is missing
mark("14.2", lambda X, W, dX, dW: dX @ W * (1 - np.tanh(X @ W) ** 2))

# %%
# says: before the tanh
mark("14.2", lambda X, W, dX, dW: dX @ W + X @ dW)

# %%
# says: Count the kept inputs
mark("14.3", 20, 1000)


# %%
# says: dX is wrong
def self_attention_backward(dout, cache):
    X, Wq, Wk, Wv, attention_cache = cache
    dQ, dK, dV = attention_backward(dout, attention_cache)
    dX = dV @ Wv.T  # blamed
    return dX, X.T @ dQ, X.T @ dK, X.T @ dV


mark("14.4", self_attention_forward, self_attention_backward)
