"""Solutions to lesson 11. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
# Forward, h goes 1, 3, 7, 15. Backward, the gradient doubles at each step: 1, 2, 4, 8.
dL_dh0 = 8
dL_dw = 1 * 7 + 2 * 3 + 4 * 1

mark("11.1", dL_dh0, dL_dw)


# %%
def rnn_forward(xs, Wx, Wh):
    hs = [np.zeros((xs.shape[1], len(Wh)))]  # hs[t] goes into step t, and hs[t + 1] comes out
    for x in xs:
        hs.append(np.tanh(x @ Wx + hs[-1] @ Wh))
    return hs[-1], (xs, Wx, Wh, hs)


def rnn_backward(dh, cache):
    xs, Wx, Wh, hs = cache
    dxs, dWx, dWh = np.zeros_like(xs), np.zeros_like(Wx), np.zeros_like(Wh)
    for t in reversed(range(len(xs))):
        dz = dh * (1 - hs[t + 1] ** 2)
        dWx += xs[t].T @ dz
        dWh += hs[t].T @ dz
        dxs[t] = dz @ Wx.T
        dh = dz @ Wh.T
    return dxs, dWx, dWh


mark("11.2", rnn_forward, rnn_backward)


# %%
def cell_forward(c, i, f, g, o):
    new_c = f * c + i * g
    new_h = o * np.tanh(new_c)
    return new_h, new_c, (c, i, f, g, o, new_c)


def cell_backward(dnew_h, dnew_c, cache):
    c, i, f, g, o, new_c = cache
    shown = np.tanh(new_c)
    total = dnew_c + dnew_h * o * (1 - shown**2)  # from the next step, and through new_h
    return total * f, total * g, total * c, total * i, dnew_h * shown


mark("11.3", cell_forward, cell_backward)


# %%
def clip(gradients, max_norm):
    norm = np.sqrt(sum(np.sum(gradient**2) for gradient in gradients))
    scale = max_norm / max(norm, max_norm)
    return [scale * gradient for gradient in gradients]


mark("11.4", clip)
