"""Solutions to lesson 14. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
forward_passes = 6  # one for each input
reverse_passes = 50 * 3  # one for each output

mark("14.1", forward_passes, reverse_passes)


# %%
def layer_tangent(X, W, X_tangent, W_tangent):
    Z_tangent = X_tangent @ W + X @ W_tangent
    return Z_tangent * (1 - np.tanh(X @ W) ** 2)


mark("14.2", layer_tangent)

# %%
segment_length = 20  # the root of 400
memory_in_mb = (400 / 20 + 20) * 50  # a tenth of the 20,000 MB without recomputation

mark("14.3", segment_length, memory_in_mb)


# %%
def self_attention_forward(X, Wq, Wk, Wv):
    out, attention_cache = attention_forward(X @ Wq, X @ Wk, X @ Wv)
    return out, (X, Wq, Wk, Wv, attention_cache)


def self_attention_backward(dout, cache):
    X, Wq, Wk, Wv, attention_cache = cache
    dQ, dK, dV = attention_backward(dout, attention_cache)
    dX = dQ @ Wq.T + dK @ Wk.T + dV @ Wv.T  # X is used three times
    return dX, X.T @ dQ, X.T @ dK, X.T @ dV


mark("14.4", self_attention_forward, self_attention_backward)
