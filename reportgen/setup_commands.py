"""The commands that help to write a spec. Heavy imports wait until one of them runs."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from reportgen.errors import REFUSED, Refused
from reportgen.terminal import complain


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: reportgen init scores.csv --target churned")(init)
    app.command(epilog="Example: reportgen schema > reportgen.schema.json")(schema)


@contextmanager
def exit_on_refusal() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        complain(str(refusal))
        raise typer.Exit(REFUSED) from None


def init(
    data: Annotated[str, typer.Argument(help="A table: CSV, Parquet, Excel or JSON Lines.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="The spec to write; named after DATA if not given.")] = None,
    target: Annotated[str | None, typer.Option(help="The column of true outcomes; guessed if not given.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    columns: Annotated[str | None, typer.Option(help="The columns of a file with no header: a,b,c.")] = None,
) -> None:
    """Write a commented starting spec from a file's columns. It never overwrites a file."""
    from reportgen.runner import prepare
    from reportgen.starter.writing import write_starter
    from reportgen.vocabulary import load_spec

    spec = out or _spec_named_after(data)
    names = None if columns is None else [name.strip() for name in columns.split(",")]
    if not data or (names and "" in names):
        raise typer.BadParameter("DATA and each name in --columns must not be empty")
    with exit_on_refusal():
        typer.echo(write_starter(data, spec, target, sheet, names))
        typer.echo(f"Wrote {spec}.", err=True)
        # What no guess can settle, such as 1,234, is better heard of now.
        loaded = load_spec(spec)
        prepare(loaded, {}, {})
    typer.echo(f"Check its guesses, then: reportgen run {shlex.quote(str(spec))}", err=True)
    needed = loaded.spec.task_keys.money_in_words
    typer.echo(f"For a decision in money, add {needed}. The spec's last lines show how.", err=True)


def _spec_named_after(data: str) -> Path:
    stem = Path(data).name.partition(".")[0]
    name = re.sub(r"[^\w-]+", "-", stem).strip("-") or "audit"
    return Path(f"{name}.yaml")


def schema() -> None:
    """Print the spec's JSON Schema, with which an editor can complete and check keys."""
    from reportgen.spec.json_schema import json_schema
    from reportgen.vocabulary import VOCABULARY

    typer.echo(json.dumps(json_schema(VOCABULARY), indent=2))
