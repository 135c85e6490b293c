"""Typical wrong answers to lesson 11. The mark must say what each cell's first line does."""
# ruff: noqa: F811, F821

# %%
# says: the last step's share alone
mark("11.1", 8, 7)


# %%
# says: dWh is wrong
def rnn_backward(dh, cache):
    xs, Wx, Wh, hs = cache
    dxs, dWx, dWh = np.zeros_like(xs), np.zeros_like(Wx), np.zeros_like(Wh)
    for t in reversed(range(len(xs))):
        dz = dh * (1 - hs[t + 1] ** 2)
        dWx += xs[t].T @ dz
        dWh += hs[t + 1].T @ dz  # blamed
        dxs[t] = dz @ Wx.T
        dh = dz @ Wh.T
    return dxs, dWx, dWh


mark("11.2", rnn_forward, rnn_backward)


# %%
# says: store each step's gradient at its own index
def rnn_backward(dh, cache):
    xs, Wx, Wh, hs = cache
    dxs, dWx, dWh = [], np.zeros_like(Wx), np.zeros_like(Wh)
    for t in reversed(range(len(xs))):
        dz = dh * (1 - hs[t + 1] ** 2)
        dWx += xs[t].T @ dz
        dWh += hs[t].T @ dz
        dxs.append(dz @ Wx.T)
        dh = dz @ Wh.T
    return np.array(dxs), dWx, dWh


mark("11.2", rnn_forward, rnn_backward)


# %%
# says: +=
def rnn_backward(dh, cache):
    xs, Wx, Wh, hs = cache
    dxs = np.zeros_like(xs)
    for t in reversed(range(len(xs))):
        dz = dh * (1 - hs[t + 1] ** 2)
        dWx = xs[t].T @ dz
        dWh = hs[t].T @ dz  # blamed
        dxs[t] = dz @ Wx.T
        dh = dz @ Wh.T
    return dxs, dWx, dWh


mark("11.2", rnn_forward, rnn_backward)


# %%
# says: do is right
def cell_backward(dnew_h, dnew_c, cache):
    c, i, f, g, o, new_c = cache
    return dnew_c * f, dnew_c * g, dnew_c * c, dnew_c * i, dnew_h * np.tanh(new_c)  # blamed


mark("11.3", cell_forward, cell_backward)

# %%
# says: direction has changed
mark("11.4", lambda gradients, limit: [np.clip(g, -limit, limit) for g in gradients])

# %%
# says: should stay as it is
mark("11.4", lambda gradients, limit: [g * limit / np.linalg.norm(g) for g in gradients])
