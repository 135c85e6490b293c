"""A character MLP with hand-made layers and batch norm, on bare tensors."""

import torch
import torch.nn.functional as F

words = ["emma", "olivia", "ava", "isabella", "sophia", "mia", "amelia"]
stoi = {c: i for i, c in enumerate(sorted(set(".".join(words))))}
X, Y = [], []
for word in words:
    context = [0] * 3
    for ch in word + ".":
        X.append(context)
        Y.append(stoi[ch])
        context = context[1:] + [stoi[ch]]
X, Y = torch.tensor(X), torch.tensor(Y)

counts = torch.zeros((len(stoi), len(stoi)), dtype=torch.int32)
for before, after in zip(X[:, -1], Y):
    counts[before, after] += 1
P = (counts + 1).float()
P /= P.sum(1, keepdims=True)
losses = [-P[X[:, -1], Y].log().mean().item()]

g = torch.Generator().manual_seed(2147483647)
C = torch.randn((len(stoi), 4), generator=g)
W1 = torch.randn((12, 20), generator=g) * (5 / 3) / 12**0.5
W2 = torch.randn((20, len(stoi)), generator=g) * 0.1
gain, shift, running_mean = torch.ones((1, 20)), torch.zeros((1, 20)), torch.zeros((1, 20))
parameters = [C, W1, W2, gain, shift]
for p in parameters:
    p.requires_grad = True

for step in range(8):
    ix = torch.randint(0, X.shape[0], (16,), generator=g)
    emb = C[X[ix]] if step % 2 else F.one_hot(X[ix], num_classes=len(stoi)).float() @ C
    pre = emb.view(emb.shape[0], -1) @ W1
    mean = pre.mean(0, keepdim=True)
    h = torch.tanh(gain * (pre - mean) / pre.std(0, keepdim=True) + shift)
    with torch.no_grad():
        running_mean = 0.9 * running_mean + 0.1 * mean
    h.retain_grad()
    loss = F.cross_entropy(h @ W2, Y[ix])
    for p in parameters:
        p.grad = None
    loss.backward()
    for p in parameters:
        p.data += -0.1 * p.grad
    losses += [loss.log10().item(), h.grad.std().item(), running_mean.abs().max().item()]
