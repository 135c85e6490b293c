"""Typical wrong answers to lesson 4. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: At (0, 0), the total is -1.5
W, b = [1, 1], -1.5

mark("4.1", W, b)


# %%
# says: At (0, 0), a gradient still gets through
W, b = [-1, -1], 0.5

mark("4.2", W, b)


# %%
# says: nothing to learn
W, b = [1, 1], -1

mark("4.2", W, b)


# %%
# says: it gives 0, 1, 1, 1
U, c1, V, c2, W = [1, 1], 0, [1, 1], -1, [1, -1]

mark("4.3", U, c1, V, c2, W)


# %%
# says: of the new points right
def learn_circle(points, labels):
    model = nn.Perceptron(2)
    train(model, points, labels, learning_rate=1, steps=50)
    return model


mark("4.4", learn_circle)


# %%
# says: return the model
def learn_circle(points, labels):
    return train(nn.MLP([2, 8, 1]), points, labels, learning_rate=0.2, steps=1)


mark("4.4", learn_circle)


# %%
# says: diverged
def learn_circle(points, labels):
    model = nn.MLP([2, 16, 1], activation="identity")
    with np.errstate(all="ignore"):
        train(model, points, labels, learning_rate=50, steps=20)
    return model


mark("4.4", learn_circle)
