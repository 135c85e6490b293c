"""A residual net is trained, frozen and given a new head; then saliency, Grad-CAM and an attack."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import nn


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding="same", bias=False)
        self.bn = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.bn(self.conv(x))
        out += x
        return self.relu(out)


def train(model, optimizer, labels):
    for _ in range(3):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels, weight=torch.tensor([1.0, 2.0, 0.5]))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())


torch.manual_seed(0)
images, labels, losses = torch.randn(8, 3, 8, 8), torch.randint(3, (8,)), []
model = nn.Sequential(
    OrderedDict(
        stem=nn.Conv2d(3, 6, 3, stride=2, padding=1),
        block=Residual(6),
        pool=nn.AdaptiveAvgPool2d((1, 1)),
        flatten=nn.Flatten(),
        fc=nn.Linear(6, 3),
    )
)
train(model, torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=5e-4), labels)

for param in model.parameters():
    param.requires_grad = False
model.fc = nn.Linear(model.fc.in_features, 3)
trainable = filter(lambda p: p.requires_grad, model.parameters())
train(model, torch.optim.SGD(trainable, lr=0.1), 2 - labels)

model.eval()
seen = {}
handles = [
    model.block.register_forward_hook(lambda m, i, o: seen.update(maps=o.detach())),
    model.block.register_full_backward_hook(lambda m, gi, go: seen.update(grads=go[0])),
]
x = images.clone().detach().requires_grad_()
model(x).gather(1, labels.view(-1, 1)).sum().backward()
for handle in handles:
    handle.remove()
saliency, _ = torch.max(x.grad.data.abs(), dim=1)
cam = (seen["grads"].mean(dim=(2, 3), keepdim=True) * seen["maps"]).sum(1, keepdim=True)
cam = F.interpolate(cam.abs(), size=(8, 8), mode="bilinear", align_corners=False)
attacked = torch.clamp(x - 0.1 * x.grad.sign(), -3, 3)
features = nn.Sequential(*list(model.children())[:-1])(attacked)
losses += [saliency.sum().item(), cam.sum().item(), features.norm().item()]
