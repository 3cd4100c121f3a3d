"""`qingyu evaluate` and `qingyu compare`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from qingyu.commands.file_options import BadRows, Encoding

Labelled = Annotated[Path, typer.Argument(help="A file of labelled posts.")]


def evaluate(
    file: Labelled,
    model: Annotated[str, typer.Option(help="A bundle, `starter`, or the `live` one.")] = "starter",
    encoding: Encoding = "utf-8",
) -> None:
    """Measure a model on labelled posts: overall, and for each source where there are several."""
    from qingyu.labelled import read_examples
    from qingyu.models import open_model
    from qingyu.output import show
    from qingyu.settings import load_settings
    from sentiment.training.judging import by_source

    settings, bad_rows = load_settings(), BadRows()
    predictor = open_model(model, settings)
    rows = by_source(predictor, list(read_examples([file], settings, encoding, bad_rows)))
    show(rows, [column for column in rows[0] if not column.endswith(("_precision", "_recall"))])
    bad_rows.exit_if_any()


def compare(
    file: Labelled,
    bundles: Annotated[list[str], typer.Argument(help="The first is what the others must beat.")],
    encoding: Encoding = "utf-8",
) -> None:
    """Set models side by side on labelled posts, and say whether they differ by more than noise."""
    from qingyu.labelled import read_examples
    from qingyu.models import open_model
    from qingyu.output import show
    from qingyu.settings import load_settings
    from sentiment.training.judging import side_by_side

    if len(bundles) < 2:
        raise typer.BadParameter("Name two or more, as in: qingyu compare FILE starter mine.qingyu")
    settings, bad_rows = load_settings(), BadRows()
    predictors = [open_model(bundle, settings) for bundle in bundles]
    examples = [example for example, _ in read_examples([file], settings, encoding, bad_rows)]
    rows = side_by_side(predictors, examples, time.perf_counter)
    show(rows, list(rows[0]))
    bad_rows.exit_if_any()
