"""A character-level LSTM with truncated backpropagation, clipping and sampling."""

import torch
from torch import nn

text = "the chain rule sends the gradient back through time " * 4
chars = sorted(set(text))
data = torch.LongTensor([chars.index(c) for c in text]).view(4, -1).t().contiguous()


class CharRNN(nn.Module):
    def __init__(self, vocab, hidden, layers):
        super().__init__()
        self.encoder = nn.Embedding(vocab, hidden)
        self.rnn = nn.LSTM(hidden, hidden, layers)
        self.decoder = nn.Linear(hidden, vocab)
        self.decoder.weight = self.encoder.weight
        self.hidden, self.layers = hidden, layers
        nn.init.uniform_(self.encoder.weight, -0.1, 0.1)
        self.decoder.bias.data.fill_(0)

    def forward(self, x, state):
        output, state = self.rnn(self.encoder(x), state)
        return self.decoder(output.view(-1, self.hidden)), state

    def init_hidden(self, batch):
        weight = next(self.parameters())
        return tuple(weight.new_zeros(self.layers, batch, self.hidden) for _ in range(2))


torch.manual_seed(0)
model = CharRNN(len(chars), 16, 2)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
losses = []
state = model.init_hidden(4)
for start in range(0, data.size(0) - 9, 8):
    state = tuple(h.detach() for h in state)
    logits, state = model(data[start : start + 8], state)
    loss = criterion(logits, data[start + 1 : start + 9].reshape(-1))
    optimizer.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25)
    optimizer.step()
    losses += [loss.item(), float(norm)]

token, state = torch.randint(len(chars), (1, 1), dtype=torch.long), model.init_hidden(1)
with torch.no_grad():
    for _ in range(5):
        logits, state = model(token, state)
        weights = logits.squeeze().div(0.8).exp().cpu()
        index = torch.multinomial(weights, 1)[0]
        token.fill_(index)
        losses.append(weights[index].item())
