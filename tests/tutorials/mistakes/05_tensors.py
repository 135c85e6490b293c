"""Typical wrong answers to lesson 5. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: J should be of shape (2, 3)
J, dx = [[3, 0], [2, 1], [0, -2]], [3, 12, -20]

mark("5.1", J, dx)


# %%
# says: db is wrong
def columns_backward(dZ, cache):
    W, X = cache
    return dZ @ X.T, W.T @ dZ, dZ.sum(axis=0)  # blamed


mark("5.2", columns_forward, columns_backward)


# %%
# says: Gradient check failed
def softmax_backward(dP, P):
    return dP * P * (1 - P)  # blamed


mark("5.3", softmax_forward, softmax_backward)


# %%
# says: 5 times too large
def logistic_loss(w, X, y):
    a = 1 / (1 + np.exp(-X @ w))
    loss = -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a))
    return loss, X.T @ (a - y)  # blamed


mark("5.4", logistic_loss)


# %%
# says: The loss is not right
def logistic_loss(w, X, y):
    return np.sum(w**2), 2 * w


mark("5.4", logistic_loss)

# %%
# says: Look at entry [1, 2]
mark("5.1", [[3, 2, 0], [0, 1, 2]], [3, 12, 20])

# %%
# says: NumPy only
mark("5.4", lambda w, X, y: (cg.tensor(0.7), cg.tensor(w)))
