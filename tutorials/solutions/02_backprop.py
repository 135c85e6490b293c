"""Solutions to lesson 2. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
du = 5 * -2  # upstream × the other factor, v
dv = 5 * 3

mark("2.1", du, dv)


# %%
# Forward: p = 6, q = 9.
dq = 6  # L = p q
dp = 9 + dq  # one share from L, and one from q
dx = dq + dp * 2  # one share from q, and one from p
dy = dp * 3

mark("2.2", dq, dp, dx, dy)


# %%
order = ["L", "b", "c", "d", "a"]  # a is an input of L, but must wait for c and d too

mark("2.3", order)


# %%
def neuron_forward(W, x, b):
    z = W @ x + b
    a = 1 / (1 + np.exp(-z))
    out = z * a
    return out, (W, x, z, a)


def neuron_backward(dout, cache):
    W, x, z, a = cache
    da = dout * z  # out = z * a
    dz = dout * a + da * a * (1 - a)  # one share from the product, and one from the sigmoid
    return dz * x, dz * W, dz


mark("2.4", neuron_forward, neuron_backward)
