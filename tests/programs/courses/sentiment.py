"""A bidirectional GRU with attention over packed sentences, beside a text CNN."""

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader, Dataset


class Reviews(Dataset):
    def __init__(self):
        self.texts = [torch.randint(1, 30, (n,)) for n in (5, 7, 4, 6, 3, 8)]

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, i):
        return self.texts[i], i % 2


def collate(batch):
    texts, labels = zip(*batch)
    lengths = torch.tensor([len(text) for text in texts])
    return pad_sequence(texts, batch_first=True), lengths, torch.FloatTensor(labels)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(torch.randn(30, 8), False, padding_idx=0)
        self.gru = nn.GRU(8, 6, batch_first=True, bidirectional=True)
        self.query = nn.Parameter(torch.Tensor(12, 1))
        self.convs = nn.ModuleList([nn.Conv1d(8, 4, k) for k in (2, 3)])
        self.fc = nn.Linear(12 + 12 + 8, 1)
        nn.init.kaiming_uniform_(self.query, a=5**0.5)

    def forward(self, text, lengths):
        embedded = self.embedding(text)
        packed = pack_padded_sequence(embedded, lengths.cpu(), True, enforce_sorted=False)
        output, hidden = self.gru(packed)
        output, _ = pad_packed_sequence(output, batch_first=True)
        scores = torch.matmul(output, self.query).squeeze(2).masked_fill(text == 0, -1e9)
        context = torch.bmm(F.softmax(scores, dim=1).unsqueeze(1), output).squeeze(1)
        conved = [F.relu(conv(embedded.permute(0, 2, 1))) for conv in self.convs]
        pooled = [F.max_pool1d(c, c.shape[2]).squeeze(2) for c in conved]
        return self.fc(torch.cat([context, hidden[-2], hidden[-1], *pooled], dim=1))


torch.manual_seed(0)
loader = DataLoader(Reviews(), batch_size=3, collate_fn=collate)
model = Classifier()
criterion = nn.BCEWithLogitsLoss(pos_weight=torch.tensor([2.0])).to("cpu")
optimizer = torch.optim.Adagrad(model.parameters(), lr=0.05)
losses = []
for _ in range(3):
    for text, lengths, label in loader:
        optimizer.zero_grad()
        predictions = model(text, lengths).squeeze(1)
        loss = criterion(predictions, label)
        accuracy = (torch.round(torch.sigmoid(predictions)) == label).float().mean()
        loss.backward()
        optimizer.step()
        losses += [loss.item(), accuracy.item()]
