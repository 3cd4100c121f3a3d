"""How well answers match labels."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, fmean

from sentiment.labels import LABELS, Label


def measure(truths: Sequence[Label], answers: Sequence[Label | None]) -> dict[str, float]:
    """No answer is a wrong one. Macro-F1 is the mean over the classes that `truths` holds."""
    right = Counter(truth for truth, answer in zip(truths, answers, strict=True) if truth == answer)
    true, given = Counter(truths), Counter(answers)
    classes = [label for label in LABELS if true[label]]
    f1 = {label: 2 * right[label] / (true[label] + given[label]) for label in classes}
    figures = {"accuracy": right.total() / len(truths), "macro_f1": fmean(f1.values())}
    for label in classes:
        figures[f"{label}_precision"] = right[label] / max(1, given[label])
        figures[f"{label}_recall"] = right[label] / true[label]
        figures[f"{label}_f1"] = f1[label]
    return {name: round(figure, 4) for name, figure in figures.items()}


def chance_of_difference(gained: int, lost: int) -> float:
    """McNemar's test: how often two equally good models would differ by this much or more.

    `gained` and `lost` count the posts that only one, or only the other, gets right.
    """
    if gained == lost:
        return 1.0
    return 2 * NormalDist().cdf(-(abs(gained - lost) - 1) / (gained + lost) ** 0.5)
