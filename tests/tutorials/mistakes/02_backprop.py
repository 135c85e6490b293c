"""Typical wrong answers to lesson 2. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: wrong way round
du, dv = 15, -10

mark("2.1", du, dv)


# %%
# says: only the local gradients
du, dv = -2, 3

mark("2.1", du, dv)


# %%
# says: only one of the shares
dq, dp, dx, dy = 6, 9, 24, 27

mark("2.2", dq, dp, dx, dy)


# %%
# says: dx lacks the share that q sends
dq, dp, dx, dy = 6, 15, 30, 45

mark("2.2", dq, dp, dx, dy)


# %%
# says: a is visited before c
order = ["L", "a", "b", "c", "d"]

mark("2.3", order)


# %%
# says: once
order = ["L", "b"]

mark("2.3", order)


# %%
# says: a share is missing
def neuron_backward(dout, cache):
    W, x, z, a = cache
    dz = dout * z * a * (1 - a)  # blamed
    return dz * x, dz * W, dz


mark("2.4", neuron_forward, neuron_backward)


# %%
# says: upstream
def neuron_backward(dout, cache):
    W, x, z, a = cache
    dz = a + z * a * (1 - a)
    return dz * x, dz * W, dz


mark("2.4", neuron_forward, neuron_backward)

# %%
# says: The backward pass starts at L
mark("2.3", ["a", "d", "c", "b", "L"])
