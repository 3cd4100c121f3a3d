"""What a model says about one text."""

from typing import NamedTuple

from sentiment.labels import Label


class Prediction(NamedTuple):
    """Either `label` and `scores`, or `unscored` with the reason why there are none."""

    label: Label | None
    scores: dict[str, float] | None
    unscored: str | None = None
