"""The posts of a file, each with what else its row says."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sentiment.labels import Label
from sentiment.posts.building import build_post
from sentiment.posts.decoding import Found, PostDecoder
from sentiment.posts.limits import InvalidPost
from sentiment.posts.names import read_name
from sentiment.posts.paths import Record
from sentiment.posts.post import Post, Rejected
from sentiment.posts.reading import Origin, Reading
from sentiment.posts.row import BadRow, Row
from sentiment.posts.rows import STANDARD_INPUT, read_rows
from sentiment.posts.tables import Columns
from sentiment.posts.typed_labels import TypedLabels, number_meanings

__all__ = ["BadRow", "Entry", "EntryReader", "read_entries"]


@dataclass(slots=True)
class Entry:
    row: int
    post: Post
    received_at: float | None = None
    label: Label | None = None
    model: str | None = None
    stars: int | None = None
    """Where the label was given as one to five stars."""
    fields: Record | None = None
    """The row as it was written, for a reader that was asked to keep it."""


def read_entries(
    path: Path,
    reading: Reading,
    origin: Origin,
    *,
    encoding: str = "utf-8",
    labelled: bool = False,
) -> Iterator[Entry | BadRow]:
    """With `labelled`, labels are read and a row that has one needs no text."""
    return EntryReader(reading, origin, labelled=labelled).read(path, encoding)


class EntryReader:
    def __init__(
        self, reading: Reading, origin: Origin, *, labelled: bool = False, keep_fields: bool = False
    ) -> None:
        self._decoder = PostDecoder(reading, origin)
        self._labels = TypedLabels(reading.labels) if labelled else None
        self._keep_fields = keep_fields
        self.columns = Columns(self._decoder.layouts.shapes.values())
        self.skipped: Counter[str] = Counter()
        """The rows that never claimed to be posts, by code."""

    def read(self, path: Path, encoding: str = "utf-8") -> Iterator[Entry | BadRow]:
        return self.entries(read_rows(path, encoding=encoding, columns=self.columns), path)

    def entries(self, rows: Iterable[Row | BadRow], path: Path) -> Iterator[Entry | BadRow]:
        """From the first label that is a bare number, entries wait for the end of the file."""
        piped = path == STANDARD_INPUT
        name = "-" if piped else str(path.resolve())
        waiting: list[tuple[Entry | BadRow, float | None]] = []
        for row in rows:
            if isinstance(row, BadRow):
                yield row
                continue
            for place, found in enumerate(self._decoder.find(row.fields)):
                item: Entry | BadRow
                number = None
                if isinstance(found, tuple):
                    try:
                        item, number = self._entry(
                            row.number, found, (name, row.sheet, row.number, place)
                        )
                        if piped:  # A pipe has no name: what came before tells it from another.
                            name = item.post.id
                    except InvalidPost as error:
                        item = _bad(row, error.rejected)
                elif isinstance(found, Rejected):
                    item = _bad(row, found)
                else:
                    self.skipped[found.code] += 1
                    continue
                if waiting or number is not None:
                    waiting.append((item, number))
                else:
                    yield item
        if waiting:
            meanings = number_meanings({number for _, number in waiting if number is not None})
            for item, number in waiting:
                if isinstance(item, Entry) and number is not None:
                    item.label, item.stars = meanings[number]
                yield item

    def _entry(self, row: int, found: Found, position: object) -> tuple[Entry, float | None]:
        record, at, origin = found
        times = self._decoder.times
        typed = self._labels.read(at.label(record)) if self._labels and at.label else None
        entry = Entry(row, build_post(record, at, origin, times, position, typed is not None))
        if at.received_at:
            entry.received_at = times.read(at.received_at(record))[0]
        if self._keep_fields:
            entry.fields = record
        if typed is not None and at.model:
            entry.model = read_name(at.model(record), "model")
        if isinstance(typed, tuple):
            entry.label, entry.stars = typed
            return entry, None
        return entry, typed


def _bad(row: Row, rejected: Rejected) -> BadRow:
    return BadRow(row.number, rejected.reason + (f" (Sheet {row.sheet})" if row.sheet else ""))
