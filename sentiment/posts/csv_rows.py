"""The rows of CSV and its kin."""

import csv
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sentiment.posts.post import MAX_POST_BYTES
from sentiment.posts.row import BadRow, Row
from sentiment.posts.tables import Cells, known_columns, table_rows

_SEPARATORS = ",\t;|，；"
_MAX_LINES_IN_ROW = 2000


class Header(NamedTuple):
    known: int
    line: int
    """Counted from 0."""
    separator: str
    cells: list[str]


def find_header(lines: Sequence[str], columns: Collection[str]) -> Header | None:
    """Return the first line, with its separator, that names the most columns that we know."""
    candidates = []
    for place, line in enumerate(lines):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                continue
            if known := known_columns(cells, columns):
                candidates.append(Header(known, place, separator, cells))
    return max(candidates, key=lambda header: header.known, default=None)


def csv_rows(lines: Iterator[str], header: Header) -> Iterator[Row | BadRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_POST_BYTES))
    return table_rows(header.cells, _records(islice(lines, header.line + 1, None), header))


class _Lines:
    """Remembers the current row's lines, so that an unclosed quote swallows no later row."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._returned: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if len(self.taken) >= _MAX_LINES_IN_ROW:
            raise csv.Error(f"a cell runs over more than {_MAX_LINES_IN_ROW:,} lines")
        self.taken.append(self._returned.popleft() if self._returned else next(self._lines))
        return self.taken[-1]

    def keep_only_first(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def _records(lines: Iterator[str], header: Header) -> Iterator[tuple[int, Cells] | BadRow]:
    source, separator, width = _Lines(lines), header.separator, len(header.cells)
    reader = csv.reader(source, delimiter=separator, strict=True, skipinitialspace=True)
    number = header.line + 2
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            source.keep_only_first()
            line = source.taken[0].rstrip("\r\n")
            cells = line.split(separator)
            # Whoever types a table, or joins cells with tabs, means a quote as a quote.
            if len(cells) == width and (separator == "\t" or line.count('"') % 2 == 0):
                yield number, cells
            else:
                yield BadRow(number, f'It is not valid CSV ({error}). Close each " that opens.')
        else:
            yield number, [separator.join(cells)] if width == 1 else cells
        number += len(source.taken)
        source.taken.clear()
