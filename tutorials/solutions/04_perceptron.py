"""Solutions to lesson 4. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
W = [-1, -1]  # one of many answers
b = 1.5

mark("4.1", W, b)


# %%
W = [0.5, 0.5]
b = -2  # z is negative for every example, so the ReLU blocks every gradient

mark("4.2", W, b)


# %%
U, c1 = [1, 1], 0  # counts the ones: 0, 1, 1, 2
V, c2 = [1, 1], -1  # is above 0 at (1, 1) only: 0, 0, 0, 1
W = [1, -2]

mark("4.3", U, c1, V, c2, W)


# %%
def learn_circle(points, labels):
    model = nn.MLP([2, 16, 1], activation="relu")
    train(model, points, labels, learning_rate=0.2, steps=500)
    return model


mark("4.4", learn_circle)
