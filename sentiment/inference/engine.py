"""What runs a network, and how posts are grouped for it."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Scores = NDArray[np.float32]


class Engine(Protocol):
    description: str
    group_tokens: int
    """How many tokens, padding included, it best takes at once."""

    def logits(self, ids: Ids, lengths: Ids) -> Scores:
        """Take (batch, time) ids, padded with zeros, and return (batch, classes)."""


def probabilities(engine: Engine, posts: Sequence[Sequence[int]]) -> Scores:
    """Score one or more posts in groups of similar length, and answer in their own order."""
    groups = list(length_groups([len(post) for post in posts], engine.group_tokens))
    logits = np.concatenate([engine.logits(*padded([posts[i] for i in g])) for g in groups])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    scores: Scores = np.empty_like(odds)
    scores[np.concatenate(groups)] = odds / odds.sum(axis=1, keepdims=True)
    return scores


def length_groups(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yield indices in groups of at most `tokens`, of which a small part is padding."""
    group: list[int] = []
    words = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        size = lengths[index] * (len(group) + 1)
        if group and (size > tokens or size - words - lengths[index] > tokens // 12):
            yield group
            group, words = [], 0
        group.append(index)
        words += lengths[index]
    if group:
        yield group


def padded(posts: Sequence[Sequence[int]], width: int | None = None) -> tuple[Ids, Ids]:
    lengths = np.array([len(post) for post in posts], dtype=np.int64)
    ids = np.zeros((len(posts), width or lengths.max()), dtype=np.int64)
    for row, post in zip(ids, posts, strict=True):
        row[: len(post)] = post
    return ids, lengths
