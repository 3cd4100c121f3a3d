"""Tables, whether CSV or a sheet: finding the header, and naming each row's cells by it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from sentiment.posts.paths import plain_name
from sentiment.posts.row import BadFile, BadRow, Row

HEADER_WITHIN = 30
"""How many rows at the top may hold titles and notes."""

Cells = Sequence[Any]


def known_columns(cells: Cells, columns: Collection[str]) -> int:
    names = {plain_name(cell) for cell in cells if type(cell) is str and len(cell) < 200}
    return sum(name in columns for name in names)


def no_header() -> BadFile:
    return BadFile(
        f"No header names a column of text in the first {HEADER_WITHIN} rows. Name that column "
        "text or 内容, or map your own names under [reading.shapes] in the settings. "
        "A file with a post a line and no header is read as such when it ends in .txt."
    )


def table_rows(header: Cells, body: Iterable[tuple[int, Cells] | BadRow]) -> Iterator[Row | BadRow]:
    names = _distinct_names(header)
    written = _trimmed(header)
    for item in body:
        if isinstance(item, BadRow):
            yield item
            continue
        number, cells = item
        filled = _trimmed(cells)
        if not filled or filled == written:  # Joined files repeat their header.
            continue
        if len(filled) > len(names):
            yield BadRow(
                number,
                f"It has {len(filled)} cells, and the header has {len(names)}. "
                "Put quotes around a text that holds the separator.",
            )
        else:
            padded = [*cells, *[None] * (len(names) - len(cells))]
            yield Row(number, dict(zip(names, padded, strict=False)))


def _trimmed(cells: Cells) -> list[str]:
    texts = ["" if cell is None else str(cell).strip().lstrip("\ufeff") for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _distinct_names(header: Cells) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = "" if cell is None else str(cell).strip()
        names[name if name and name not in names else f"{name} (column {place})".strip()] = None
    return list(names)
