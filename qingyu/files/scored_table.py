"""A user's own rows with their scores beside them, as CSV or xlsx."""

import csv
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from qingyu.output import say
from sentiment.errors import UserError
from sentiment.posts.paths import plain_name

Cells = list[Any]
Scored = tuple[Mapping[str, Any], Mapping[str, Any]]
"""A row's own fields, and its event."""

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARS = 1_048_576, 16_384, 32_767
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?|-")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(
            f"--out {path} must end in .csv or .xlsx. For JSON Lines, redirect standard output."
        )


def write_table(path: Path, scored: Iterable[Scored]) -> int:
    """Return the number of rows. The file appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".qingyu-") as folder:
            # The header needs every row's keys, so the rows wait on disk.
            waiting, written = Path(folder, "rows"), Path(folder, "table")
            own, added, count = _set_aside(scored, waiting)
            write = _write_csv if path.suffix.lower() == ".csv" else _write_xlsx
            write(written, own + _unused_names(added, own), _rows(waiting, own, added))
            written.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None
    return count


def _set_aside(scored: Iterable[Scored], waiting: Path) -> tuple[list[str], list[str], int]:
    own: dict[str, None] = {}
    added = dict.fromkeys(["label", "negative", "neutral", "positive", "unscored", "model"])
    count = 0
    with waiting.open("wb") as file:
        for fields, event in scored:
            results = {name: event.get(name) for name in ("label", "stars", "unscored", "model")}
            results |= event["scores"] or {}
            own |= dict.fromkeys(fields)
            if results["stars"]:
                added["stars"] = None
            file.write(orjson.dumps([fields, results], option=orjson.OPT_APPEND_NEWLINE))
            count += 1
    return list(own), list(added), count


def _unused_names(added: list[str], own: list[str]) -> list[str]:
    taken, names = set(map(plain_name, own)), []
    for name in added:
        while plain_name(name) in taken:
            name = f"qingyu_{name}"
        names.append(name)
    return names


def _rows(waiting: Path, own: list[str], added: list[str]) -> Iterator[Cells]:
    with waiting.open("rb") as file:
        for fields, results in map(orjson.loads, file):
            yield [*(_flat(fields.get(name)) for name in own), *map(results.get, added)]


def _flat(value: Any) -> Any:
    return orjson.dumps(value).decode() if isinstance(value, dict | list) else value


def _write_csv(path: Path, header: Cells, rows: Iterable[Cells]) -> None:
    def as_text(value: Any) -> Any:
        runs = type(value) is str and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
        return f"'{value}" if runs else value

    # Without the byte-order mark, Chinese Excel takes the file for GB18030.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, cells) for cells in rows)


def _write_xlsx(path: Path, header: Cells, rows: Iterable[Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(header) > _SHEET_COLUMNS:
        raise UserError(f"A sheet cannot hold {len(header):,} columns. Write a .csv instead.")
    book, shortened = Workbook(write_only=True), 0

    def cell(sheet: Any, value: Any) -> Any:
        nonlocal shortened
        if type(value) is int and abs(value) >= 10**11:  # Excel would round an id.
            value = str(value)
        if type(value) is not str:
            return value
        shortened += len(value) > _CELL_CHARS
        made = WriteOnlyCell(sheet, _NOT_XML.sub(lambda odd: f"_x{ord(odd[0]):04X}_", value))
        made.data_type = "s"  # Never a formula.
        return made

    def new_sheet() -> Any:
        sheet = book.create_sheet()
        sheet.freeze_panes = "A2"
        sheet.append([cell(sheet, name) for name in header])
        return sheet

    sheet = new_sheet()
    for count, cells in enumerate(rows):
        if count and count % (_SHEET_ROWS - 1) == 0:
            sheet = new_sheet()
        sheet.append([cell(sheet, value) for value in cells])
    book.save(path)
    if shortened:
        say(f"{shortened:,} cells were cut to Excel's {_CELL_CHARS:,} characters. CSV keeps all.")
