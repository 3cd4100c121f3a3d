"""Labelled texts, and keeping those that train a model apart from those that judge it."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sentiment.errors import UserError
from sentiment.labels import LABELS, Label
from sentiment.text.folding import fold

MIN_PER_CLASS = 5
STRESS = 4


class Example(NamedTuple):
    text: str
    label: Label


class Parts(NamedTuple):
    train: list[Example]
    dev: list[Example]
    """Chooses the best epoch, and calibrates the scores."""
    test: list[Example]


def partition(examples: Iterable[Example], dev: Sequence[Example], seed: int) -> Parts:
    """Drop repeated texts; then, unless `dev` is given, split each class 8:1:1."""
    seen = {_essence(example.text) for example in dev}
    distinct = []
    for example in examples:
        if (essence := _essence(example.text)) not in seen:
            seen.add(essence)
            distinct.append(example)
    counts = Counter(example.label for example in distinct)
    if sum(count >= MIN_PER_CLASS for count in counts.values()) < 2:
        found = ", ".join(f"{count} {label}" for label, count in counts.items()) or "none"
        raise UserError(
            f"Training needs at least two classes with {MIN_PER_CLASS} or more distinct posts "
            f"each, and found {found}. Add labelled posts."
        )
    if unseen := {example.label for example in dev} - set(counts):
        raise UserError(f"Only the dev posts have the class {min(unseen)}. Add it to the others.")
    if dev:
        return Parts(distinct, list(dev), [])
    random.Random(seed).shuffle(distinct)
    parts = Parts([], [], [])
    for label in LABELS:
        members = [example for example in distinct if example.label == label]
        tenth = max(1, len(members) // 10) if len(members) >= MIN_PER_CLASS else 0
        parts.dev.extend(members[:tenth])
        parts.test.extend(members[tenth : 2 * tenth])
        parts.train.extend(members[2 * tenth :])
    return parts


def stressing(parts: Parts, stressed: Iterable[Example]) -> Parts:
    """Show those of the `stressed` examples that train STRESS times an epoch."""
    chosen = set(stressed)
    repeats = [example for example in parts.train if example in chosen] * (STRESS - 1)
    return parts._replace(train=parts.train + repeats)


def _essence(text: str) -> str:
    return "".join(fold(text).split())
