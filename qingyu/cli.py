"""The command line: which commands there are, and how their errors end the process."""

import sys

import typer

from sentiment.errors import UserError

app = typer.Typer(
    help="qingyu (晴雨): watch Chinese public opinion as it happens.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"qingyu: {error}", file=sys.stderr)
        sys.exit(1)
