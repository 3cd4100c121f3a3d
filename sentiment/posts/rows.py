"""The one reader of users' files: JSON Lines, JSON, CSV, TSV, xlsx, plain text, and gzip."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from sentiment.posts.csv_rows import csv_rows, find_header
from sentiment.posts.json_rows import json_document_rows, json_line_rows
from sentiment.posts.layouts import Layouts
from sentiment.posts.limits import MAX_ROW_CHARS
from sentiment.posts.row import BadFile, BadRow, Row
from sentiment.posts.tables import HEADER_WITHIN, no_header

STANDARD_INPUT = Path("-")

_PIECE_CHARS = 1024 * 1024
_OBJECT = re.compile(r'\s*\{\s*("|\}|$)')
_OPEN_OBJECT = re.compile(r"\s*\{(.*[\[{])?\s*")
_ARRAY = re.compile(r'\s*\[\s*([{"\]]|$)')


def read_rows(
    path: Path, *, encoding: str = "utf-8", columns: Collection[str] | None = None
) -> Iterator[Row | BadRow]:
    """Yield each row that is not empty. `columns` are the plain names that mark a header."""
    piped = path == STANDARD_INPUT
    try:
        with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            yield from stream_rows(file, path.name, encoding, columns)
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror or error}.") from None
    except BadFile as error:
        raise BadFile(f"Cannot read {'standard input' if piped else path}. {error}") from None


def stream_rows(
    file: Any, name: str, encoding: str, columns: Collection[str] | None = None
) -> Iterator[Row | BadRow]:
    """The same for an open binary file. A pipe's rows are yielded as they come."""
    columns = Layouts({}).columns() if columns is None else columns
    if not hasattr(file, "peek"):
        file = io.BufferedReader(file)
    head: bytes = file.peek(4)
    try:
        if head.startswith(b"\x1f\x8b"):
            yield from stream_rows(gzip.open(file), name.removesuffix(".gz"), encoding, columns)
        elif head.startswith(b"PK\x03\x04"):
            from sentiment.posts.sheet_rows import sheet_rows  # openpyxl is slow to import.

            direct = isinstance(file, io.BufferedReader) and file.seekable()
            yield from sheet_rows(file if direct else io.BytesIO(file.read()), columns)
        elif head.startswith(b"\xd0\xcf\x11\xe0"):
            raise BadFile("It is an old .xls or has a password. Save it as plain xlsx or CSV.")
        else:
            # Of a pipe, look only at the lines that have come.
            ahead = HEADER_WITHIN if file.seekable() else min(HEADER_WITHIN, head.count(b"\n"))
            yield from _text_rows(_text(file, encoding), Path(name.lower()).suffix, ahead, columns)
    except UnicodeError:
        raise BadFile(
            f"It is not {encoding} text. Name its encoding with --encoding: Chinese Excel saves "
            "CSV as gb18030, and Unicode text as utf-16."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadFile("Its gzip data is damaged or cut short. Copy or pack it again.") from None


def _text(file: IO[bytes], encoding: str) -> IO[str]:
    try:
        return io.TextIOWrapper(file, encoding)
    except LookupError:
        raise BadFile(f"--encoding {encoding} is not known. Try utf-8 or gb18030.") from None


def _text_rows(
    text: IO[str], suffix: str, ahead: int, columns: Collection[str]
) -> Iterator[Row | BadRow]:
    pieces: Iterator[str] = iter(partial(text.readline, _PIECE_CHARS), "")
    blank, first = 0, next(pieces, "").removeprefix("\ufeff")
    while first.isspace():
        blank, first = blank + 1, next(pieces, "")
    if not first:
        return
    pieces = chain(["\n"] * blank, [first], pieces)
    by_line = suffix in (".jsonl", ".ndjson")
    one_line_array = by_line and first.rstrip().endswith("]")
    if (_ARRAY.match(first) and not one_line_array) or _OPEN_OBJECT.fullmatch(first):
        yield from json_document_rows(pieces)
        return
    lines = _whole_lines(pieces)
    if by_line or suffix == ".json" or _OBJECT.match(first):
        yield from json_line_rows(lines)
        return
    top = list(islice(lines, max(blank + 1, ahead)))
    header, lines = find_header(top, columns), chain(top, lines)
    is_table = suffix in (".csv", ".tsv")
    if header and (is_table or header.line == blank or header.known > 1):
        yield from csv_rows(lines, header)
    elif is_table:
        raise no_header()
    else:
        numbered = enumerate(lines, 1)
        yield from (Row(n, {"text": line.strip()}) for n, line in numbered if not line.isspace())


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    held = ""
    for piece in pieces:
        if piece[-1] == "\n":
            yield held + piece
            held = ""
        elif len(held := held + piece) > MAX_ROW_CHARS:
            raise BadFile(f"A line has more than {MAX_ROW_CHARS:,} characters. Put a post a line.")
    if held:
        yield held
