"""The sizes of the dual network."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Sizes:
    embedding: int = 300
    widths: tuple[int, ...] = (2, 3, 4)
    filters: int = 128
    lstm_hidden: int = 128
    lstm_layers: int = 2
    lstm_dropout: float = 0.3
    head_hidden: int = 256
    head_dropout: float = 0.5

    def __post_init__(self) -> None:
        counts = (self.embedding, self.filters, self.lstm_hidden, self.lstm_layers)
        if not self.widths or min(*counts, *self.widths, self.head_hidden) < 1:
            raise ValueError("every size must be at least 1")
        if not (0 <= self.lstm_dropout < 1 and 0 <= self.head_dropout < 1):
            raise ValueError("a dropout must be at least 0 and below 1")
