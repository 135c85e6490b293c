# %% [markdown]
# # 11. Recurrent networks and the LSTM
#
# A sentence, a tune or a week of temperatures comes one item at a time, and may be of any length.
# A **recurrent neural network**, or RNN, reads it that way. It keeps a summary of what it has read,
# the **hidden state** $h$, and updates it at each step, always with the same weights.
#
# **The idea of this lesson:** a loop through time is a deep network whose layers share their
# weights. So its gradients also vanish or explode, and a similar remedy helps.

# %%
import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad import nn, optim, viz
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## Unrolling the loop
#
# The smallest RNN has one number for its state, and one weight:
#
# $$h_t = \tanh(w\, h_{t-1} + x_t)$$
#
# The engine knows nothing of loops. It records each op as it runs, so the graph comes out
# **unrolled**, with a copy of the loop's body for each step. Here are two steps, and we take the
# last state as the loss.

# %%
w = cg.tensor(0.5, requires_grad=True)
h = cg.tensor(1.0, requires_grad=True)
for x in [0.3, -0.2]:
    h = cg.tanh(w * h + x)
h.backward()
viz.draw(h, local_gradients=False)

# %% [markdown]
# Backprop on this graph is called **backprop through time**, but it has no new rule. The weight $w$
# is used at every step, and drawn again at each. So it is a fork, and its gradient is the sum of a
# share from each step. Each of its cards shows the share of that step. To check this, give each
# step a weight of its own.


# %%
def last_state(weights):
    h = cg.tensor(1.0)
    for w, x in zip(weights, [0.3, -0.2]):
        h = cg.tanh(w * h + x)
    return h


shared, first, second = (cg.tensor(0.5, requires_grad=True) for _ in range(3))
last_state([shared, shared]).backward()
last_state([first, second]).backward()

print(f"{first.grad:.4f} + {second.grad:.4f} = {shared.grad:.4f}")
assert cg.isclose(first.grad + second.grad, shared.grad)

# %% [markdown]
# ## A recurrent layer
#
# In a real RNN, the state and the input are vectors, and the weights are matrices:
#
# $$h_t = \tanh(x_t W_x + h_{t-1} W_h + b)$$
#
# `nn.RNN` is that loop. It takes a tensor of shape `(steps, examples, inputs)`, starts from a
# state of zeros, and returns all the states and the last. Like `nn.Linear`, it stores its matrices
# transposed. In their names, `ih` is input to hidden, `hh` hidden to hidden, and `l0` layer 0.

# %%
cg.manual_seed(0)
rnn = nn.RNN(input_size=3, hidden_size=4)
sequence = cg.randn(10, 2, 3)
states, last = rnn(sequence)

Wx, Wh, b = rnn.weight_ih_l0.T, rnn.weight_hh_l0.T, rnn.bias_ih_l0 + rnn.bias_hh_l0
h = cg.zeros(2, 4)
for x in sequence:
    h = cg.tanh(x @ Wx + h @ Wh + b)

assert cg.allclose(h, states[-1], atol=1e-5)
states.shape

# %% [markdown]
# ## A test of memory
#
# The first symbol of a sequence is one of A, B, C and D. All the rest are noise, drawn from w, x, y
# and z. At the end, the network must say which letter came first. Each symbol goes in as a
# one-hot vector: eight numbers, with a 1 in that symbol's place.


# %%
def sequences(length, count):
    symbols = cg.randint(4, 8, (length, count))
    symbols[0] = cg.randint(0, 4, (count,))
    return F.one_hot(symbols, 8).float(), symbols[0]


cg.manual_seed(0)
inputs, answers = sequences(length=30, count=3)
for symbols in inputs.argmax(2).T.tolist():
    print("".join("ABCDwxyz"[symbol] for symbol in symbols))


# %% [markdown]
# We train with three seeds. Each network has the learning rate that was best for it, of 0.003, 0.01
# and 0.03.


# %%
def learn(make_layer, length, lr, seed):
    """Train a recurrent layer on the test of memory. Returns its losses and its accuracy."""
    cg.manual_seed(seed)
    layer, readout = make_layer(), nn.Linear(16, 4)
    optimizer = optim.Adam([*layer.parameters(), *readout.parameters()], lr=lr)

    def scores(inputs):
        states, _ = layer(inputs)
        return readout(states[-1])

    losses = []
    for _ in range(80):
        inputs, answers = sequences(length, count=32)
        optimizer.zero_grad()
        loss = F.cross_entropy(scores(inputs), answers)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    inputs, answers = sequences(length, count=300)
    return losses, (scores(inputs).argmax(1) == answers).float().mean().item()


def three_runs(make_layer, length, lr):
    losses, accuracies = zip(*[learn(make_layer, length, lr, seed) for seed in range(3)])
    print(f"{length} steps, accuracy:", "  ".join(f"{score:.0%}" for score in accuracies))
    return np.mean(losses, axis=0), accuracies


def new_rnn():
    return nn.RNN(8, 16)


short_losses, short_accuracies = three_runs(new_rnn, length=5, lr=0.01)
long_losses, long_accuracies = three_runs(new_rnn, length=40, lr=0.03)
assert min(short_accuracies) > 0.95 and np.mean(long_accuracies) < 0.6

# %% [markdown]
# Over 5 steps it is perfect. Over 40 it is usually no better than a guess, which gets 25%, though
# the rule is just as simple.
#
# ## How far back does the gradient reach?
#
# Each step back multiplies the gradient by the slope of tanh, which is at most 1, and by
# $W_h^\top$. It is the *same* matrix each time, so its effect grows like a power. Let us
# measure how strongly the last state of an untrained layer depends on each input.


# %%
def reach(make_layer):
    cg.manual_seed(0)
    layer = make_layer()
    inputs = sequences(length=40, count=64)[0].requires_grad_()
    states, _ = layer(inputs)
    states[-1].sum().backward()
    sizes = inputs.grad.abs().mean((1, 2))
    return sizes / sizes[-1]


def plot_reach(reaches):
    fig, ax = plt.subplots(figsize=(6.5, 3.5))
    for name, sizes in reaches.items():
        ax.semilogy(range(1, 41), sizes, label=name)
    ax.set(xlabel="step of the input", ylabel="its gradient, relative to the last step's")
    ax.legend()
    plt.show()


def rnn_with_large_weights():
    layer = nn.RNN(8, 64)
    nn.init.normal_(layer.weight_hh_l0, std=4 / 64**0.5)  # a gain of 4
    return layer


vanishing, exploding = reach(new_rnn), reach(rnn_with_large_weights)
plot_reach({"RNN": vanishing, "RNN with large weights": exploding})
assert vanishing[0] < 1e-6 and exploding[0] > 1e3

# %% [markdown]
# This is lesson 10's vanishing gradient, with steps in place of layers. The only input that matters
# gets less than a millionth of the gradient that the last noise symbol gets. With large weights,
# the gradient explodes instead.
#
# ## Exploding gradients, and clipping
#
# A gradient can also explode suddenly, during training. Take $h_t = w\,h_{t-1}$ for 20 steps, from
# $h_0 = 1$, and ask for $h_{20} = 1$. The loss $(w^{20} - 1)^2$ is almost flat below $w = 0.9$, and
# very steep above $w = 1$. A learning rate that suits the flat part gives a huge step on the steep
# part. **Gradient clipping** shortens any gradient that is longer than a limit, and keeps its
# direction.


# %%
def descend(max_norm):
    w = cg.tensor(0.75, dtype=cg.float64, requires_grad=True)
    optimizer = optim.SGD([w], lr=0.05)
    losses, norms = [], []
    for _ in range(60):
        optimizer.zero_grad()
        loss = (w**20 - 1) ** 2
        losses.append(loss.item())
        if loss > 1e6:
            break
        loss.backward()
        norms.append(nn.utils.clip_grad_norm_([w], max_norm).item())  # the norm before clipping
        optimizer.step()
    return losses, np.array(norms)


free_losses, free_norms = descend(max_norm=np.inf)
clipped_losses, clipped_norms = descend(max_norm=0.1)
print(f"Without clipping, the gradient jumps from {free_norms[0]:.2f} to {free_norms[-1]:.0f}.")
print(f"With clipping, {np.sum(clipped_norms > 0.1)} of 60 gradients are shortened.")

fig, ax = plt.subplots(figsize=(6.5, 3.2))
ax.semilogy(free_losses, ".-", label="no clipping")
ax.semilogy(clipped_losses, ".-", label="clipped to 0.1")
ax.set(xlabel="training step", ylabel="loss", ylim=(1e-5, 1e4))
ax.legend()
plt.show()

assert free_losses[-1] > 1e6 and max(clipped_losses[-10:]) < 0.02

# %% [markdown]
# A much smaller learning rate would also prevent the explosion, but would be slow on the flat part.
# Clipping does nothing against vanishing gradients. They need a different design.
#
# ## The LSTM
#
# A skip connection gave the gradient a path with no matrix on it. The **long short-term memory**,
# or LSTM, had such a path in 1997, long before ResNet. It has a second state, the **cell** $c$,
# which is changed only by scaling and adding:
#
# $$c_t = f \odot c_{t-1} + i \odot g \qquad\qquad h_t = o \odot \tanh(c_t)$$
#
# Here $\odot$ multiplies entry by entry. Each of $i$, $f$, $g$ and $o$ is a layer of its own on
# $x_t$ and $h_{t-1}$. Three end in a sigmoid, so they lie between 0, closed, and 1, open. They are
# the **gates**.
#
# | | Name | Activation | Decides |
# |---|---|---|---|
# | $i$ | input gate | sigmoid | how much to write |
# | $f$ | forget gate | sigmoid | how much of the cell to *keep* |
# | $g$ | candidate | tanh | what to write |
# | $o$ | output gate | sigmoid | how much of the cell to show |
#
# Here is the cell's update, with the forget gate nearly open. Follow the gradient from the new cell
# to the old.

# %%
old_c = cg.tensor(2.0, requires_grad=True)
f, i, g = cg.tensor(0.99), cg.tensor(0.1), cg.tensor(0.5, requires_grad=True)
new_c = f * old_c + i * g
new_c.backward()
assert old_c.grad == f
viz.draw(new_c)

# %% [markdown]
# On this path the only factor is $f$, and the network sets $f$ itself. `nn.LSTM` computes the four
# layers as one, four times as wide, and cuts the result into four parts. Here is the whole layer:

# %%
cg.manual_seed(0)
lstm = nn.LSTM(input_size=3, hidden_size=4)
Wx, Wh, b = lstm.weight_ih_l0.T, lstm.weight_hh_l0.T, lstm.bias_ih_l0 + lstm.bias_hh_l0

h, c = cg.zeros(2, 4), cg.zeros(2, 4)
for x in sequence:
    i, f, g, o = (x @ Wx + h @ Wh + b).chunk(4, dim=1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    h = o.sigmoid() * c.tanh()

states, _ = lstm(sequence)
assert cg.allclose(h, states[-1], atol=1e-5)

# %% [markdown]
# One problem remains. A new LSTM has small weights, so $f \approx \sigma(0) = 1/2$, and the
# gradient vanishes nearly as fast as the RNN's. The path exists, but its gate is half closed. So we
# start the forget gate with a large bias: $\sigma(6) \approx 0.998$. A negative bias on the input
# gate keeps the cell from filling up with noise.


# %%
def open_lstm():
    layer = nn.LSTM(8, 16)
    with cg.no_grad():
        layer.bias_hh_l0[:16] = -4  # the input gate: write little
        layer.bias_hh_l0[16:32] = 6  # the forget gate: keep nearly all
    return layer


by_default, opened = reach(lambda: nn.LSTM(8, 16)), reach(open_lstm)
plot_reach({"RNN": vanishing, "LSTM, default biases": by_default, "LSTM, forget gate open": opened})

assert by_default[0] < 1e-5 and opened[0] > 0.03

# %% [markdown]
# Now the gradient hardly shrinks at all. We repeat the test of memory:

# %%
lstm_losses, lstm_accuracies = three_runs(open_lstm, length=40, lr=0.03)
curves = {"RNN, 5 steps": short_losses, "RNN, 40 steps": long_losses, "LSTM, 40 steps": lstm_losses}
ax = viz.plot_losses(curves)
ax.set(xlabel="training step", title="mean of three seeds")
plt.show()

assert min(lstm_accuracies) > 0.95

# %% [markdown]
# The LSTM succeeds with every seed. Its careful start matters, and a plain RNN gains from one too:
# try a $W_h$ that keeps every vector's length, from `nn.init.orthogonal_`. `nn.GRU` is a simpler
# relative of the LSTM, with two gates and one state.
#
# ## Very long sequences
#
# The graph grows with every step, so a whole book will not fit in one. **Truncated** backprop
# through time cuts the sequence into parts. `detach()` passes the state's *value* to the next
# part without its history: the memory goes on, and the gradient stops at the cut.

# %%
cg.manual_seed(0)
text = cg.randn(10, 1, 3, requires_grad=True)
_, state = rnn(text[:5])
states, _ = rnn(text[5:], state.detach())
states[-1].sum().backward()

assert cg.allclose(states[-1], rnn(text)[0][-1], atol=1e-5)  # the same value as without a cut
assert (text.grad[:5] == 0).all() and (text.grad[5:] != 0).all()

# %% [markdown]
# ## What to remember
#
# - Backprop through time is backprop on the unrolled loop. A shared weight's gradient is a sum over
#   the steps.
# - One matrix, applied again and again, makes gradients vanish or explode. Clipping deals with the
#   explosions only.
# - Along an LSTM's cell, the gradient is multiplied only by the forget gate.
#
# ## Exercises
#
# **11.1** Leave out the tanh: $h_t = w\,h_{t-1} + x_t$. Let $w = 2$, $h_0 = 1$ and
# $x_1 = x_2 = x_3 = 1$, and let the loss be $h_3$. On paper, find these two gradients.

# %%
dL_dh0 = ...
dL_dw = ...

mark("11.1", dL_dh0, dL_dw)

# %% [markdown]
# **11.2** Write backprop through time, in NumPy. This RNN returns only its last state. Return
# `dxs, dWx, dWh`.


# %%
def rnn_forward(xs, Wx, Wh):
    hs = [np.zeros((xs.shape[1], len(Wh)))]  # hs[t] goes into step t, and hs[t + 1] comes out
    for x in xs:
        hs.append(np.tanh(x @ Wx + hs[-1] @ Wh))
    return hs[-1], (xs, Wx, Wh, hs)


def rnn_backward(dh, cache):
    raise NotImplementedError


mark("11.2", rnn_forward, rnn_backward)

# %% [markdown]
# **11.3** This is the main part of an LSTM step, with the gates already computed. It has two
# outputs, so two gradients come in. Return `dc, di, df, dg, do`.


# %%
def cell_forward(c, i, f, g, o):
    new_c = f * c + i * g
    new_h = o * np.tanh(new_c)
    return new_h, new_c, (c, i, f, g, o, new_c)


def cell_backward(dnew_h, dnew_c, cache):
    raise NotImplementedError


mark("11.3", cell_forward, cell_backward)

# %% [markdown]
# **11.4** Write gradient clipping for a list of NumPy arrays. Think of all their entries as one
# long vector. If it is longer than `max_norm`, scale it to that length. Return the new list.


# %%
def clip(gradients, max_norm):
    raise NotImplementedError


mark("11.4", clip)
