"""Solutions to lesson 9. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
numbers_out = 16 * 5 * 5  # a side goes 32, 28, 14, 10, 5
field_width = 16  # backwards from one value: 1, 2, 6, 12, 16

mark("9.1", numbers_out, field_width)


# %%
def average_forward(x):
    height, width = x.shape
    return x.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3)), None


def average_backward(dout, cache):
    return dout.repeat(2, axis=0).repeat(2, axis=1) / 4


mark("9.2", average_forward, average_backward)


# %%
def max_forward(x):
    return np.array([x[i : i + 3].max() for i in range(len(x) - 2)]), x


def max_backward(dout, cache):
    x = cache
    dx = np.zeros_like(x)
    for i in range(len(dout)):
        dx[i + x[i : i + 3].argmax()] += dout[i]  # one winner, even in a tie
    return dx


mark("9.3", max_forward, max_backward)


# %%
def steady_model():
    model = CNN()
    images = cg.cat([on_page(train_digits, shift=0), on_page(train_digits, shift=1)])
    train(model, images, train_labels.repeat(2), epochs=8)
    return model


mark("9.4", steady_model)
