"""The rows of an xlsx workbook."""

import warnings
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from openpyxl import load_workbook
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.escape import unescape

from sentiment.posts.row import BadFile, BadRow, Row
from sentiment.posts.tables import HEADER_WITHIN, known_columns, no_header, table_rows

_DIGITS_KEPT = 15


def sheet_rows(file: IO[bytes], columns: Collection[str]) -> Iterator[Row | BadRow]:
    """Read each visible sheet that has a header. Row numbers run on from sheet to sheet."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = load_workbook(file, read_only=True, data_only=True)
        yield from _book_rows(book, columns)
    except (BadZipFile, KeyError, ParseError, TypeError, ValueError) as error:
        raise BadFile(
            f"It is not a readable xlsx workbook ({error}). Unpack it if it is an archive, "
            "or save it again as xlsx or CSV."
        ) from None


def _book_rows(book: Any, columns: Collection[str]) -> Iterator[Row | BadRow]:
    tables = []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some exporters state a size of one cell.
            rows = ([_value(cell) for cell in row] for row in sheet.iter_rows())
            top = list(islice(rows, HEADER_WITHIN))
            known = [known_columns(cells, columns) for cells in top]
            if any(known):
                tables.append((max(known), known.index(max(known)), top, rows))
    if not tables:
        raise no_header()
    last = 0
    for known_here, place, top, rows in tables:
        if known_here == 1 < max(table[0] for table in tables):
            continue  # A cover or a summary beside the real table.
        before, header = last, top[place]
        for last, cells in enumerate(chain(top[place + 1 :], rows), before + place + 2):
            header = header + [None] * (len(cells) - len(header))  # Notes beside the table.
            yield from table_rows(header, [(last, cells)])


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    if isinstance(value, datetime):
        date_only = value.time() == time() and is_datetime(cell.number_format.lower()) == "date"
        return value.date().isoformat() if date_only else value.isoformat(" ")
    if isinstance(value, date | time | timedelta):
        return str(value)
    if type(value) in (int, float) and abs(value) < 1e300 and value == int(value):
        # Excel has put zeros in place of a longer number's last digits, and a float says so.
        rounded = set(str(abs(int(value)))[_DIGITS_KEPT:]) == {"0"} or abs(value) > 2**53
        return float(value) if rounded else int(value)
    return value
