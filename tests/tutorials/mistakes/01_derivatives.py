"""Typical wrong answers to lesson 1. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: dL_du is not right
mark("1.1", 2, 3 * 0.5**2, 1.5)

# %%
# says: do not add
mark("1.1", 2, 12, 14)

# %%
# says: the sign is not
mark("1.2", lambda x: x * np.exp(-(x**2) / 2))

# %%
# says: bell_derivative(0.7) is not right
mark("1.2", lambda x: np.exp(-(x**2) / 2))


# %%
# says: uphill
def descend(f, x, learning_rate):
    x = cg.tensor(x, requires_grad=True)
    f(x).backward()
    return x + learning_rate * x.grad


mark("1.3", descend)


# %%
# says: The line `f(x).backward()` raised
def descend(f, x, learning_rate):
    f(x).backward()


mark("1.3", descend)
