"""`qingyu train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from qingyu.commands.file_options import BadRows, Encoding


class Architecture(StrEnum):
    dual = "dual"


def train(
    files: Annotated[list[Path], typer.Argument(help="Files of labelled posts.")],
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
    name: Annotated[
        str | None, typer.Option(help="What `score` calls the model. By default, the file's stem.")
    ] = None,
    dev: Annotated[
        list[Path] | None,
        typer.Option(help="Posts that choose the best epoch, in place of a split. Repeatable."),
    ] = None,
    stress: Annotated[
        list[Path] | None,
        typer.Option(help="Further posts, which count four times as much. Repeatable."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="Fine-tune this bundle, `starter`, or the `live` version."),
    ] = None,
    arch: Architecture = Architecture.dual,
    epochs: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a model on labelled posts, and write it as a bundle."""
    from qingyu.labelled import read_examples
    from qingyu.output import show
    from qingyu.settings import load_settings
    from qingyu.training import check_can_train, train_into

    settings = load_settings()
    if epochs:
        training = settings.training.model_copy(update={"epochs": epochs})
        settings = settings.model_copy(update={"training": training})
    bad_rows = BadRows()
    check_can_train(out)
    examples, stressed, held_out = (
        [example for example, _ in read_examples(each, settings, encoding, bad_rows)]
        for each in (files, stress or [], dev or [])
    )
    manifest = train_into(out, name, examples, stressed, held_out, start, settings)
    row = {"bundle": str(out), "name": manifest.name, "architecture": arch, **manifest.scores}
    show([row], list(row))
    bad_rows.exit_if_any()
