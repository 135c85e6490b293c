"""Deep Q-learning on stored transitions with a target network, then a policy gradient."""

import torch
import torch.nn as nn
import torch.nn.functional as F


class DQN(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.layers = nn.ModuleList()
        for a, b in zip(sizes, sizes[1:]):
            self.layers.append(nn.Linear(a, b))

    def forward(self, x):
        for layer in self.layers[:-1]:
            x = F.leaky_relu(layer(x))
        return self.layers[-1](x)


torch.manual_seed(0)
states, next_states = torch.randn(24, 4), torch.randn(24, 4)
actions, rewards = torch.randint(2, (24, 1)), torch.rand(24)
alive = torch.tensor([i % 5 != 0 for i in range(24)], dtype=torch.bool)
policy_net, target_net = DQN([4, 16, 16, 2]), DQN([4, 16, 16, 2])
optimizer = torch.optim.AdamW(policy_net.parameters(), lr=1e-2, amsgrad=True)
target_net.load_state_dict(policy_net.state_dict())
losses = []

for _ in range(5):
    values = policy_net(states).gather(1, actions)
    next_values = torch.zeros(24)
    with torch.no_grad():
        next_values[alive] = target_net(next_states[alive]).max(1).values
    loss = nn.SmoothL1Loss()(values, (rewards + 0.99 * next_values).unsqueeze(1))
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_value_(policy_net.parameters(), 0.05)
    optimizer.step()
    blend = target_net.state_dict()
    for key, value in policy_net.state_dict().items():
        blend[key] = value * 0.1 + blend[key] * 0.9
    target_net.load_state_dict(blend)
    losses.append(loss.item())

returns = (rewards - rewards.mean()) / (rewards.std() + 1e-8)
for _ in range(3):
    terms = []
    for state, R in zip(states[:6], returns):
        probs = F.softmax(policy_net(state), dim=-1)
        terms.append(-torch.log(probs[torch.multinomial(probs, 1).item()]) * R)
    optimizer.zero_grad()
    loss = torch.stack(terms).sum()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
