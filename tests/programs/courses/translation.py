"""An encoder-decoder transformer on padded sentences, with a warm-up and label smoothing."""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

PAD, VOCAB, WIDTH = 0, 12, 16


class PositionalEncoding(nn.Module):
    def __init__(self, d_model: int, max_len: int = 20):
        super().__init__()
        position = torch.arange(max_len).unsqueeze(1)
        div_term = torch.exp(torch.arange(0, d_model, 2) * (-math.log(10000.0) / d_model))
        pe = torch.zeros(max_len, 1, d_model)
        pe[:, 0, 0::2] = torch.sin(position * div_term)
        pe[:, 0, 1::2] = torch.cos(position * div_term)
        self.register_buffer("pe", pe)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.pe[: x.size(0)]


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(VOCAB, WIDTH, PAD), PositionalEncoding(WIDTH))
        self.transformer = nn.Transformer(WIDTH, 2, 2, 1, 32, dropout=0.0)
        self.generator = nn.Linear(WIDTH, VOCAB)

    def forward(self, src, tgt):
        future = torch.triu(torch.ones(len(tgt), len(tgt)), diagonal=1).type(torch.bool)
        padding = (src == PAD).transpose(0, 1)
        out = self.transformer(
            self.embed(src),
            self.embed(tgt),
            tgt_mask=future,
            src_key_padding_mask=padding,
            tgt_key_padding_mask=(tgt == PAD).transpose(0, 1),
            memory_key_padding_mask=padding,
        )
        return self.generator(out)


torch.manual_seed(0)
sentences = [torch.randint(1, VOCAB, (length,)) for length in (6, 3, 5)]
src = pad_sequence(sentences, padding_value=PAD)
tgt = pad_sequence([sentence.flip(0) for sentence in sentences], padding_value=PAD)
model = Translator()
loss_fn = nn.CrossEntropyLoss(ignore_index=PAD, label_smoothing=0.1)
optimizer = torch.optim.Adam(model.parameters(), lr=0.005, betas=(0.9, 0.98), eps=1e-9)
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / 3))
losses = []
for _ in range(6):
    optimizer.zero_grad()
    loss = loss_fn(model(src, tgt[:-1]).permute(1, 2, 0), tgt[1:].T)
    loss.backward()
    optimizer.step()
    scheduler.step()
    losses.append(loss.item())
