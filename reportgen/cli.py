"""The commands. Heavy imports wait until one of them runs."""

import datetime
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.errors import Broken, Refused

if TYPE_CHECKING:
    from reportgen.spec.load import LoadedSpec

REFUSED, BROKEN = 2, 3

app = typer.Typer(
    help="Turn a YAML spec into a model evaluation report that ends in a decision.",
    epilog="Exit status: 0 written, 2 input refused, 3 something broke.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
)
progress = logging.getLogger("reportgen")

Specs = Annotated[list[Path], typer.Argument(metavar="SPEC...", help="YAML specs.", show_default=False)]
Formats = Annotated[str, typer.Option("--format", help="html, pdf or both, separated by a comma.")]


class _Status:
    """The highest exit status so far. One spec's failure does not stop the others."""

    code = 0

    @contextmanager
    def watching(self, subject: Path) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.fail(REFUSED, str(refusal))
        except (Broken, OSError) as error:
            self.fail(BROKEN, f"{subject}: {error}")
        except Exception as error:
            progress.debug("the failure in full", exc_info=True)
            self.fail(BROKEN, f"{subject}: reportgen failed: {error!r}\n  Run with --verbose for the details.")

    def fail(self, code: int, message: str) -> None:
        typer.echo(message, err=True)
        self.code = max(self.code, code)


@app.callback()
def _start(verbose: Annotated[bool, typer.Option("--verbose", help="Show tracebacks.")] = False) -> None:
    progress.handlers = [logging.StreamHandler(sys.stderr)]
    progress.setLevel(logging.DEBUG if verbose else logging.INFO)


@app.command(epilog="Example: reportgen run audit.yaml --out reports")
def run(
    specs: Specs,
    out: Annotated[Path, typer.Option(help="Each report goes to OUT/<name>/.")] = Path("reports"),
    formats: Formats = "html,pdf",
    date: Annotated[
        datetime.datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The report's date; today if not given."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes for refits; one a core if not given.")] = None,
) -> None:
    """Audit the models and write report.html, report.pdf, results.json and metrics.csv."""
    from reportgen.runner import audit

    chosen, status = _formats(formats), _Status()
    for path, loaded in _load(specs, status):
        with status.watching(path):
            report = audit(loaded, {}, {}, date.date() if date else None, jobs)
            typer.echo(str(report))
            if not report.passed:
                status.fail(BROKEN, f"{loaded.spec.name}: a part of the audit broke; the report says which")
            progress.info("%s: wrote %s", loaded.spec.name, report.save(out, chosen))
    raise typer.Exit(status.code)


@app.command()
def check(specs: Specs) -> None:
    """Check specs and their data, without fitting or measuring anything."""
    from reportgen.runner import prepare

    status = _Status()
    for path, loaded in _load(specs, status):
        with status.watching(path):
            data, _ = prepare(loaded, {}, {})
            sizes = ", ".join(f"{name} {len(each.cases):,}" for name, each in data.sets.items())
            typer.echo(f"{path}: ok (rows: {sizes})")
    raise typer.Exit(status.code)


@app.command()
def render(
    results: Annotated[Path, typer.Argument(help="A results.json.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="The folder to write to; beside RESULTS if not given.")] = None,
    formats: Formats = "html,pdf",
) -> None:
    """Write the HTML and PDF again from stored results, with no data at hand."""
    from reportgen.report import Report
    from reportgen.results.store import load_results

    chosen, status, folder = _formats(formats), _Status(), out or results.parent
    with status.watching(results):
        Report(load_results(results))._write_pages(folder, chosen)
        progress.info("wrote %s", folder)
    raise typer.Exit(status.code)


def _formats(text: str) -> list[str]:
    from reportgen.report import FORMATS

    chosen = [each.strip().lower() for each in text.split(",")]
    if not set(chosen) <= set(FORMATS):
        raise typer.BadParameter(f'"{text}": use html, pdf or html,pdf', param_hint="--format")
    return chosen


def _load(paths: list[Path], status: _Status) -> list[tuple[Path, "LoadedSpec"]]:
    """The specs that can be read. Two that would share a folder stop everything before a file is written."""
    from reportgen.spec.load import load_spec
    from reportgen.spec.rules import Supplied

    specs = []
    for path in dict.fromkeys(paths):
        with status.watching(path):
            specs.append((path, load_spec(path, Supplied())))
    owners: dict[str, Path] = {}
    for path, loaded in specs:
        owner = owners.setdefault(re.sub(r"[\s_-]+", "-", loaded.spec.name.casefold()), path)
        if owner != path:
            cause = f'"{loaded.spec.name}" names the same report as {owner}'
            status.fail(REFUSED, str(loaded.origin.problem(("name",), cause, "give each spec its own `name`")))
    if len(owners) < len(specs):
        raise typer.Exit(status.code)
    return specs
