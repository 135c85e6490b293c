"""Solutions to lesson 5. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
J = [
    [3, 2, 0],  # x₂, x₁, 0
    [0, 1, -2],  # 0, 1, 2x₃
]
dx = np.array([1, 10]) @ J

mark("5.1", J, dx)


# %%
def columns_forward(W, X, b):
    return W @ X + b, (W, X)


def columns_backward(dZ, cache):
    W, X = cache
    return dZ @ X.T, W.T @ dZ, dZ.sum(axis=1, keepdims=True)


mark("5.2", columns_forward, columns_backward)


# %%
def softmax_forward(Z):
    P = np.exp(Z - Z.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)
    return P, P


def softmax_backward(dP, P):
    return P * (dP - np.sum(dP * P, axis=1, keepdims=True))


mark("5.3", softmax_forward, softmax_backward)


# %%
def logistic_loss(w, X, y):
    a = 1 / (1 + np.exp(-X @ w))
    loss = -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a))
    dz = (a - y) / len(X)  # the sigmoid's a(1 - a) cancels the logarithms' denominators
    return loss, X.T @ dz


mark("5.4", logistic_loss)
