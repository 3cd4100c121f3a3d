"""The live detector, played through a file."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from alerts.detection.alert import Alert
from alerts.detection.detector import Detector
from alerts.detection.mention import Mention, mention_of
from alerts.detection.rules import RuleSet
from alerts.detection.settings import Detection
from qingyu.replay import by_arrival, closing_clock, with_arrivals
from sentiment.posts.entries import Entry

if TYPE_CHECKING:
    from sentiment.inference.predictor import Predictor

_BATCH = 512

Row = tuple[Any, ...]


class Backtest:
    def __init__(
        self, settings: Detection, rules: RuleSet, open_model: Callable[[], "Predictor"]
    ) -> None:
        """The model is opened only if a row has no label."""
        self._detector = Detector(settings)
        self._rules = rules
        self._model = cache(open_model)
        self.posts = 0
        self.uncounted = 0
        """The posts that were unreadable, or over a day old on arrival."""

    def alerts(self, entries: Iterable[Entry]) -> Iterator[Alert]:
        rows = by_arrival(chain.from_iterable(self._rows(with_arrivals(entries))), _size_of)
        arrival = None
        while batch := list(islice(rows, _BATCH)):
            arrival = batch[-1][0]
            mentions = [tuple.__new__(Mention, row) for _, row in batch]
            self.posts += len(mentions)
            self.uncounted += [mention.minute for mention in mentions].count(None)
            self._detector.observe(mentions)
            yield from self._detector.advance(arrival)
        if arrival is not None:
            yield from self._detector.advance(closing_clock(arrival))

    def _rows(self, timed: Iterator[tuple[float, Entry]]) -> Iterator[list[tuple[float, Row]]]:
        """Mentions are sorted as bare tuples, which go to disk and back several times faster."""
        matching = self._rules.matching if self._rules.rules else None
        while batch := list(islice(timed, _BATCH)):
            if unlabelled := [entry for _, entry in batch if entry.label is None]:
                model = self._model()
                predictions = model.predict([entry.post.opinion for entry in unlabelled])
                for entry, prediction in zip(unlabelled, predictions, strict=True):
                    entry.label, entry.model = prediction.label, model.name
            rows = []
            for arrival, entry in batch:
                rules = matching(entry.post.full_text) if matching else ()
                mention = mention_of(entry.post, entry.label, entry.model, arrival, rules)
                rows.append((arrival, mention[:]))
            yield rows


def _size_of(row: Row) -> int:
    return 500 + 4 * len(row[-1])
