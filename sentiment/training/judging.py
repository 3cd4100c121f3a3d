"""Measuring models on labelled posts, as they are served."""

from collections.abc import Callable, Sequence
from typing import Any

from sentiment.inference.predictor import Predictor
from sentiment.labels import Label
from sentiment.training.examples import Example
from sentiment.training.metrics import chance_of_difference, measure

NOISE_ABOVE = 0.05
_MAX_SOURCES = 20


def by_source(
    predictor: Predictor, examples: Sequence[tuple[Example, str | None]]
) -> list[dict[str, Any]]:
    """Return the figures of all posts, then those of each source if there are a few."""
    answers = _answers(predictor, [example for example, _ in examples])
    groups: dict[str | None, list[int]] = {}
    for index, (_, source) in enumerate(examples):
        groups.setdefault(source, []).append(index)
    parts = [("all", list(range(len(examples))))]
    if 1 < len(groups) <= _MAX_SOURCES:
        parts += sorted((source or "none", members) for source, members in groups.items())
    return [
        {
            "source": source,
            "posts": len(members),
            "unscored": sum(answers[i] is None for i in members),
            **measure([examples[i][0].label for i in members], [answers[i] for i in members]),
        }
        for source, members in parts
    ]


def side_by_side(
    predictors: Sequence[Predictor], examples: Sequence[Example], clock: Callable[[], float]
) -> list[dict[str, Any]]:
    """Return a row for each model, judged against the first on the same posts."""
    truths = [label for _, label in examples]
    rows: list[dict[str, Any]] = []
    first: set[int] = set()
    for predictor in predictors:
        started = clock()
        answers = _answers(predictor, examples)
        seconds = clock() - started
        right = {index for index, truth in enumerate(truths) if answers[index] == truth}
        figures = measure(truths, answers)
        if not rows:
            first, chance, verdict = right, None, "baseline"
        else:
            chance = round(chance_of_difference(len(right - first), len(first - right)), 4)
            better = "better" if len(right) > len(first) else "worse"
            verdict = "within noise" if chance > NOISE_ABOVE else better
        rows.append(
            {
                "model": predictor.name,
                "accuracy": figures["accuracy"],
                "macro_f1": figures["macro_f1"],
                "posts_per_second": round(len(examples) / seconds),
                "p_value": chance,
                "verdict": verdict,
            }
        )
    return rows


def _answers(predictor: Predictor, examples: Sequence[Example]) -> list[Label | None]:
    return [answer.label for answer in predictor.predict([text for text, _ in examples])]
