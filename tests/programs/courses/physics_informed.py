"""A loss on second derivatives: a network learns the solution of u'' = -u."""

import torch
import torch.nn as nn


def derivative(u, t):
    return torch.autograd.grad(u, t, grad_outputs=torch.ones_like(u), create_graph=True)[0]


torch.manual_seed(0)
net = nn.Sequential(
    nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 16), nn.GELU(), nn.Linear(16, 8), nn.Softplus()
).append(nn.Linear(8, 1))
for layer in net:
    if isinstance(layer, nn.Linear):
        nn.init.xavier_normal_(layer.weight, gain=nn.init.calculate_gain("tanh"))
        nn.init.zeros_(layer.bias)

t = torch.linspace(0, torch.pi, 30).view(-1, 1).requires_grad_(True)
t0 = torch.tensor([[0.0]], requires_grad=True)
mse = nn.MSELoss()
optimizer = torch.optim.Adam(net.parameters(), lr=1e-2)
losses = []


def closure():
    optimizer.zero_grad()
    u, u0 = net(t), net(t0)
    residual = derivative(derivative(u, t), t) + u
    loss = mse(residual, torch.zeros_like(u)) + (u0**2 + (derivative(u0, t0) - 1) ** 2).squeeze()
    loss.backward()
    return loss


for _ in range(10):
    losses.append(optimizer.step(closure).item())
