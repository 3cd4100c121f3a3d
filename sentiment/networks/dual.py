"""The dual network: one embedding feeds a TextCNN and a BiLSTM side by side."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from sentiment.networks.sizes import Sizes


class TextCNN(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.widths = sizes.widths
        self.convolutions = nn.ModuleList(
            nn.Conv1d(sizes.embedding, sizes.filters, width) for width in sizes.widths
        )

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """A window starts at every word and reads zeros past the end, so one word is enough."""
        steps = torch.arange(words.shape[1], device=words.device)
        padding = (steps >= lengths[:, None])[:, None]  # (batch, 1, time)
        channels = words.transpose(1, 2).masked_fill(padding, 0)  # (batch, width, time)
        pooled = [
            convolve(pad(channels, (0, width - 1))).relu().masked_fill(padding, 0).amax(dim=2)
            for width, convolve in zip(self.widths, self.convolutions, strict=True)
        ]
        return torch.cat(pooled, dim=1)  # (batch, widths * filters)


class BiLSTM(nn.Module):
    """Reverses each post within its own length, as packed sequences would but on fixed shapes."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        inputs = [sizes.embedding] + [2 * sizes.lstm_hidden] * (sizes.lstm_layers - 1)
        self.forwards, self.backwards = (
            nn.ModuleList(nn.LSTM(width, sizes.lstm_hidden, batch_first=True) for width in inputs)
            for _ in range(2)
        )
        self.dropout = nn.Dropout(sizes.lstm_dropout)

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Return the last layer's two final states."""
        posts = torch.arange(words.shape[0], device=words.device)
        steps = torch.arange(words.shape[1], device=words.device)
        mirror = posts[:, None], (lengths[:, None] - 1 - steps).clamp(min=0)
        for layer, (ahead, back) in enumerate(zip(self.forwards, self.backwards, strict=True), 1):
            left, right = ahead(words)[0], back(words[mirror])[0]  # (batch, time, hidden)
            if layer < len(self.forwards):
                words = self.dropout(torch.cat([left, right[mirror]], dim=2))
        return torch.cat([left[posts, lengths - 1], right[posts, lengths - 1]], dim=1)


class Dual(nn.Module):
    def __init__(self, sizes: Sizes, words: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, sizes.embedding, padding_idx=0)
        self.textcnn = TextCNN(sizes)
        self.bilstm = BiLSTM(sizes)
        joined = len(sizes.widths) * sizes.filters + 2 * sizes.lstm_hidden
        self.hidden = nn.Linear(joined, sizes.head_hidden)
        self.dropout = nn.Dropout(sizes.head_dropout)
        self.output = nn.Linear(sizes.head_hidden, classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Return logits; padding and batch neighbours never change a post's result."""
        return self.classify(self.embedding(ids), lengths)

    def classify(self, words: Tensor, lengths: Tensor) -> Tensor:
        joined = torch.cat([self.textcnn(words, lengths), self.bilstm(words, lengths)], dim=1)
        logits: Tensor = self.output(self.dropout(self.hidden(joined).relu()))  # (batch, classes)
        return logits
