# %% [markdown]
# # 11. Recurrent networks and the LSTM
#
# A sentence, a tune or a week of temperatures comes one item at a time, and may be of any length.
# A **recurrent neural network**, or RNN, reads it that way. It keeps a summary of what it has read,
# the **hidden state** $h$, and updates it at each step, always with the same weights.
#
# **The idea of this lesson:** a loop through time is a deep network whose layers share their
# weights. So it has a deep network's trouble, and much the same cure.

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
xs = [0.3, -0.2]
for x in xs:
    h = cg.tanh(w * h + x)
h.backward()
viz.draw(h, local_gradients=False)

# %% [markdown]
# Backprop on this graph is called **backprop through time**, but it has no new rule. The weight $w$
# is used at every step, and drawn again at each. So it is a fork, and its gradient is the sum of a
# share from each step. To see the shares, give each step a copy of its own.

# %%
copies = [cg.tensor(0.5, requires_grad=True) for _ in xs]
h = cg.tensor(1.0)
for copy, x in zip(copies, xs):
    h = cg.tanh(copy * h + x)
h.backward()

shares = [copy.grad.item() for copy in copies]
print(f"{shares[0]:.4f} + {shares[1]:.4f} = {w.grad.item():.4f}")
assert np.isclose(sum(shares), w.grad.item())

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


inputs, answers = sequences(length=30, count=3)
for symbols in inputs.argmax(2).T.tolist():
    print("".join("ABCDwxyz"[symbol] for symbol in symbols))


# %% [markdown]
# The training loop has one new line. Over many steps a gradient can explode, and one huge step can
# undo all that was learnt. **Gradient clipping** shortens any gradient that is longer than a limit,
# and keeps its direction.


# %%
def learn(layer, length):
    """Train a recurrent layer on the test of memory. Returns its losses and its accuracy."""
    readout = nn.Linear(layer.hidden_size, 4)
    parameters = [*layer.parameters(), *readout.parameters()]
    optimizer = optim.Adam(parameters, lr=0.003)

    def scores(inputs):
        states, _ = layer(inputs)
        return readout(states[-1])

    losses = []
    for _ in range(300):
        inputs, answers = sequences(length, count=32)
        optimizer.zero_grad()
        loss = F.cross_entropy(scores(inputs), answers)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, max_norm=1.0)
        optimizer.step()
        losses.append(loss.item())

    inputs, answers = sequences(length, count=500)
    return losses, (scores(inputs).argmax(1) == answers).float().mean().item()


losses, accuracy = {}, {}
for length in [5, 60]:
    name = f"RNN, {length} steps"
    losses[name], accuracy[name] = learn(nn.RNN(8, 32), length)
    print(f"{name}: {accuracy[name]:.0%} right")

assert accuracy["RNN, 5 steps"] > 0.95 and accuracy["RNN, 60 steps"] < 0.4

# %% [markdown]
# Over 5 steps it is perfect. Over 60 it is no better than a guess, though the rule is just as
# simple.
#
# ## How far back does the gradient reach?
#
# Each step back multiplies the gradient by the slope of tanh, which is at most 1, and by
# $W_h^\top$. It is the *same* matrix each time, so its effect compounds like interest. Let us
# measure how strongly the last state of an untrained layer depends on each input.


# %%
def reach(layer):
    inputs = sequences(length=60, count=64)[0].requires_grad_()
    states, _ = layer(inputs)
    states[-1].sum().backward()
    sizes = inputs.grad.abs().mean((1, 2))
    return sizes / sizes[-1]


def plot_reach(reaches):
    fig, ax = plt.subplots(figsize=(6.5, 3.5))
    for name, sizes in reaches.items():
        ax.semilogy(range(1, 61), sizes, label=name)
    ax.set(xlabel="step of the input", ylabel="its gradient, relative to the last step's")
    ax.legend()
    plt.show()


reaches = {"RNN": reach(nn.RNN(8, 32))}
plot_reach(reaches)
assert reaches["RNN"][0] < 1e-9

# %% [markdown]
# This is lesson 10's vanishing gradient, with time for depth. The only input that matters gets less
# than a billionth of the gradient that the latest noise gets, and is drowned by it.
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
# $x_t$ and $h_{t-1}$. Three end in a sigmoid, so they lie between 0, shut, and 1, open. They are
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
# layers as one, four times as wide, and cuts the result up. That is all there is to it:

# %%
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
# There is a catch. A new LSTM has small weights, so $f \approx \sigma(0) = 1/2$, and the gradient
# fades nearly as fast as the RNN's. The path exists, but its gate is half shut. So we start the
# forget gate with a large bias: $\sigma(6) \approx 0.998$. A negative bias on the input gate keeps
# the cell from filling up with noise meanwhile.


# %%
def retentive_lstm():
    lstm = nn.LSTM(8, 32)
    with cg.no_grad():
        lstm.bias_hh_l0[:32] = -4  # the input gate: write little
        lstm.bias_hh_l0[32:64] = 6  # the forget gate: keep nearly all
    return lstm


reaches["LSTM, as it comes"] = reach(nn.LSTM(8, 32))
reaches["LSTM, forget gate open"] = reach(retentive_lstm())
plot_reach(reaches)

assert reaches["LSTM, as it comes"][0] < 1e-9 and reaches["LSTM, forget gate open"][0] > 0.03

# %% [markdown]
# Now the gradient hardly fades at all. Back to the test of memory:

# %%
name = "LSTM, forget gate open, 60 steps"
losses[name], accuracy[name] = learn(retentive_lstm(), length=60)
print(f"{name}: {accuracy[name]:.0%} right")
ax = viz.plot_losses(losses, smooth=5)
ax.set(xlabel="training step", ylim=(-0.05, 1.9))  # with room for the legend
plt.show()

assert accuracy[name] > 0.95

# %% [markdown]
# The LSTM may stumble on the way, but it gets there. A plain RNN is not *unable* to: with a $W_h$
# that starts by keeping every vector's length (`nn.init.orthogonal_`), it often passes too.
# `nn.GRU` is a lighter design on the LSTM's lines, with two gates and one state.
#
# ## Sequences that never end
#
# The graph grows with every step, so a whole book will not fit in one. **Truncated** backprop
# through time cuts the sequence into stretches. `detach()` hands the state's *value* to the next
# stretch without its history: the memory goes on, and the gradient stops at the cut.

# %%
sequence = cg.randn(10, 1, 3, requires_grad=True)
_, state = rnn(sequence[:5])
states, _ = rnn(sequence[5:], state.detach())
states[-1].sum().backward()

assert cg.allclose(states[-1], rnn(sequence)[0][-1], atol=1e-5)  # the same value as without a cut
assert (sequence.grad[:5] == 0).all() and (sequence.grad[5:] != 0).all()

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
# **11.3** This is the heart of an LSTM step, with the gates already computed. It has two outputs,
# so two gradients come in. Return `dc, di, df, dg, do`.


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
