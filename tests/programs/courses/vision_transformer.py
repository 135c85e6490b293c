"""A vision transformer, trained by contrast and then distilled into a linear model."""

import torch
import torch.nn as nn
import torch.nn.functional as F


class ViT(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.patches = nn.Conv2d(3, width, kernel_size=4, stride=4)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.pos_embed = nn.Parameter(torch.empty(1, 5, width))
        nn.init.trunc_normal_(self.pos_embed, std=0.02)
        layer = nn.TransformerEncoderLayer(
            width, 4, 32, dropout=0.0, activation="gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, num_layers=2, enable_nested_tensor=False)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 5))

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.cls_token.expand(x.shape[0], -1, -1), x], dim=1) + self.pos_embed
        return self.head(self.encoder(x)[:, 0])


torch.manual_seed(0)
images = torch.randn(6, 3, 8, 8)
teacher, student = ViT(), nn.Sequential(nn.Flatten(), nn.Linear(192, 5))
optimizer = torch.optim.SGD(teacher.parameters(), lr=0.02, momentum=0.9, nesterov=True)
scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
losses = []
for _ in range(4):
    views = torch.cat([images, images + 0.3 * torch.randn_like(images)])
    z = F.normalize(teacher(views), dim=1)
    similarity = F.cosine_similarity(z[:, None, :], z[None, :, :], dim=-1) / 0.5
    similarity.masked_fill_(torch.eye(12, dtype=torch.bool), float("-inf"))
    loss = F.cross_entropy(similarity, torch.arange(12).roll(6))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    scheduler.step()
    losses.append(loss.item())

teacher.eval()
optimizer = torch.optim.Adam(student.parameters(), lr=1e-3)
for _ in range(4):
    with torch.inference_mode():
        soft = F.softmax(teacher(images) / 2, dim=-1)
    loss = nn.KLDivLoss(reduction="batchmean")(F.log_softmax(student(images) / 2, -1), soft.clone())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
