"""The commands. Heavy imports wait until one of them runs."""

import datetime
import gc
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reportgen.cli.program import Judged, Program
from reportgen.errors import REFUSED, Line, Problem, Refused
from reportgen.files import FORMATS, page_to_open, write_page
from reportgen.processes import stopping_later
from reportgen.terminal import complain, print_lines, start_log

# The commands that help to write a spec.


@contextmanager
def exit_on_refusal() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        complain(str(refusal))
        raise typer.Exit(REFUSED) from None


if TYPE_CHECKING:
    from reportgen.cli.batch import Batch
    from reportgen.cli.jobs import Outcome

EXAMPLES = """\b
Examples:
  reportgen init scores.csv           write a starting spec
  reportgen run scores.yaml           write its report to reports/scores/
  reportgen run *.yaml --site site    add tonight's reports to a site

Exit status: 0 written, 1 a gate or the requirement failed, 2 input refused, 3 something broke."""

app = Program(
    help="Turn a YAML spec into a model evaluation report that ends in a decision.",
    epilog=EXAMPLES,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
)

Specs = Annotated[list[Path], typer.Argument(metavar="SPEC...", help="YAML specs.", show_default=False)]
Formats = Annotated[str, typer.Option("--format", help="html, pdf or both, separated by a comma.")]
Templates = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, resolve_path=True, help="A folder of your own templates.")
]
Date = Annotated[
    datetime.datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="The report's date, which fills {date}; today if not given."),
]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"reportgen {version('reportgen')}")
        raise typer.Exit


@app.callback()
def _start(
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every step, and show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    start_log(verbose=verbose)


@app.command(epilog="Example: reportgen run churn.yaml fraud.yaml --site /srv/audits --date 2026-03-01")
def run(
    specs: Specs,
    out: Annotated[Path, typer.Option(help="Each report goes to OUT/<name>/.")] = Path("reports"),
    formats: Formats = "html,pdf",
    site: Annotated[Path | None, typer.Option(help="A folder that keeps every run, as a static site.")] = None,
    date: Annotated[
        str | None,
        typer.Option(
            metavar="DATE[..DATE]",
            help="The report's date, which fills {date}; today if not given. FROM..TO runs every night of a range; "
            "without --site, only the last is written.",
        ),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use; all if not given.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask cluster's address, such as tcp://host:8786.")] = None,
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="The most that one audit may hold, such as 2GB; by default, 90% of all."),
    ] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Also write rows.csv: what to do with each row.")] = False,
    handoff: Annotated[
        bool, typer.Option("--handoff", help="Also write handoff/: a spec for the chosen model, and fitted models.")
    ] = False,
) -> None:
    """Audit the models, judge the gates and write the reports."""
    chosen_formats = _parse_formats(formats)
    first, day = _parse_dates(date)
    limit = _parse_memory(memory)
    # Idle BLAS threads spin, on the core that the charts are drawn on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with exit_on_refusal(), ExitStack() as stack:
        # Until each spec is marked as unfinished, a stop would leave an earlier run's "passed".
        with stopping_later():
            with _garbage_collection_paused():
                from reportgen.render.charts import renderer

                # Several audits are drawn by their own processes.
                if len(specs) == 1:
                    renderer.start()
                from reportgen.cli.batch import Batch
                from reportgen.cli.jobs import load_jobs, summary_of
                from reportgen.models.workers import Workers

            loaded = load_jobs(specs, day, site)
            if (rows or handoff) and site is not None:
                _keep_off_site([out / job.name for job in loaded], site)
            batch = Batch(out, chosen_formats, site, day, Workers(jobs), rows, handoff, limit)
            batch.mark_unfinished(loaded)
        workers = stack.enter_context(Workers.open(jobs, scheduler))
        if first is not None:
            code = _back_fill(specs, first, replace(batch, workers=workers))
            _point_to_site(site)
            raise Judged(code)
        outcomes = []
        for job, outcome in zip(loaded, replace(batch, workers=workers).run(loaded), strict=True):
            _print_outcome(outcome)
            outcomes.append((str(job.path) if job.refused_name else job.name, outcome))
    _point_to_site(site)
    if len(outcomes) > 1:
        typer.echo("\n".join(summary_of(outcomes)))
    raise Judged(max(outcome.code for _, outcome in outcomes))


def _point_to_site(site: Path | None) -> None:
    if site is not None and (site / "index.html").exists():
        print_lines([Line(f"Site: {site / 'index.html'}", "path")])


def _keep_off_site(folders: list[Path], site: Path) -> None:
    if any(folder.resolve().is_relative_to(site.resolve()) for folder in folders):
        raise typer.BadParameter("it is inside the site, which must hold no rows: give another", param_hint="--out")


def _back_fill(specs: list[Path], first: datetime.date, batch: "Batch") -> int:
    from reportgen.cli.back_fill import BackFill

    nights = BackFill(specs, first, batch)
    for outcome in nights.run():
        _print_outcome(outcome)
    for line in nights.summary():
        typer.echo(line)
    return nights.code


@app.command(epilog="Example: reportgen check audit.yaml")
def check(specs: Specs, date: Date = None) -> None:
    """Check specs and their data, without fitting or measuring anything."""
    from reportgen.cli.jobs import load_jobs
    from reportgen.runner import prepare

    code = 0
    for job in load_jobs(specs, _day_of(date)):
        with _reporting_outcome(job.path) as outcome:
            if isinstance(job.loaded, Exception):
                raise job.loaded
            prepared = prepare(job.loaded, {}, {})
            rows = ", ".join(f"{name} {scored.rows_read:,}" for name, scored in prepared.data.scored.items())
            outcome.verdict = [Line(f"{job.path}: ok (rows: {rows})", "good")]
        code = max(code, outcome.code)
    raise typer.Exit(code)


@app.command(epilog="Example: reportgen render reports/churn/results.json --format pdf")
def render(
    results: Annotated[Path, typer.Argument(help="A results.json.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="The folder to write to; beside RESULTS if not given.")] = None,
    formats: Formats = "html,pdf",
    templates: Templates = None,
) -> None:
    """Write the HTML and PDF again from stored results, with no data at hand."""
    chosen_formats = _parse_formats(formats)
    folder = out or results.parent
    from reportgen.catalogue import CATALOGUE
    from reportgen.report import Report
    from reportgen.results.store import load_results
    from reportgen.site.publishing import Site

    with _reporting_outcome(results) as outcome:
        report = Report(load_results(results, CATALOGUE), templates)
        site = Site.around(folder.resolve(), templates)
        for name, content in report._pages(chosen_formats):
            if site is None:
                write_page(folder, name, content)
            else:
                site.redraw(folder.resolve(), name, content)
        outcome.point_to("Report", page_to_open(folder, chosen_formats))
    raise typer.Exit(outcome.code)


@app.command(epilog="Example: reportgen rebuild /srv/audits")
def rebuild(
    site: Annotated[Path, typer.Argument(help="A site's folder.", show_default=False)], templates: Templates = None
) -> None:
    """Write a site's pages and feeds again from its stored runs."""
    from reportgen.site.publishing import Site

    with _reporting_outcome(site) as outcome:
        if not Site(site).names:
            raise Refused(Problem(str(site), None, "", "it holds no stored runs", "give the folder passed to --site"))
        Site(site, templates).rebuild()
        outcome.point_to("Site", site / "index.html")
    raise typer.Exit(outcome.code)


@app.command(epilog="Example: reportgen digest /srv/audits --date 2027-03-01..2027-03-31")
def digest(
    site: Annotated[Path, typer.Argument(help="A site's folder.", show_default=False)],
    date: Annotated[str, typer.Option(metavar="DATE..DATE", help="The period's first and last night.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("reports"),
    formats: Formats = "html,pdf",
    templates: Templates = None,
) -> None:
    """Write one report on every audit of a site over a period, from its stored runs."""
    chosen_formats = _parse_formats(formats)
    first, last = _parse_dates(date)
    with _garbage_collection_paused():
        from reportgen.site.digest import Digest
        from reportgen.site.publishing import Site

    with _reporting_outcome(site) as outcome:
        made = Digest.of(Site(site, templates), first or last, last)
        outcome.verdict += made.terminal_lines()
        for path in made.save(out, chosen_formats):
            outcome.point_to("Digest", path)
    raise typer.Exit(outcome.code)


@app.command(epilog="Example: reportgen retire /srv/audits churn --date 2027-03-01")
def retire(
    site: Annotated[Path, typer.Argument(help="A site's folder.", show_default=False)],
    name: Annotated[str, typer.Argument(help="The audit's name.", show_default=False)],
    date: Annotated[
        datetime.datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Retire only the runs of this date.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let it count again.")] = False,
    templates: Templates = None,
) -> None:
    """Stop counting an audit, or one date of it, on a site. Nothing is deleted."""
    from reportgen.site.publishing import Site

    with _reporting_outcome(site) as outcome:
        Site(site, templates).retire(name, date.date() if date else None, undo=undo)
        outcome.point_to("Site", site / "index.html")
    raise typer.Exit(outcome.code)


@app.command(epilog="Example: reportgen init scores.csv --target churned")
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


@app.command(epilog="Example: reportgen schema > reportgen.schema.json")
def schema() -> None:
    """Print the spec's JSON Schema, with which an editor can complete and check keys."""
    from reportgen.spec.json_schema import json_schema
    from reportgen.vocabulary import VOCABULARY

    typer.echo(json.dumps(json_schema(VOCABULARY), indent=2))


def _day_of(date: datetime.datetime | None) -> datetime.date:
    return datetime.date.today() if date is None else date.date()


def _parse_dates(text: str | None) -> tuple[datetime.date | None, datetime.date]:
    """Gives the first night of a range, if it is one, and the last."""
    if text is None:
        return None, datetime.date.today()
    try:
        *first, last = (datetime.datetime.strptime(each, "%Y-%m-%d").date() for each in text.split("..", 1))
    except ValueError:
        raise typer.BadParameter(
            f'"{text}": write 2026-03-01, or 2026-03-01..2026-03-31', param_hint="--date"
        ) from None
    if first and first[0] > last:
        raise typer.BadParameter(f'"{text}": write the earlier date first', param_hint="--date")
    return next(iter(first), None), last


def _parse_memory(text: str | None) -> int | None:
    from reportgen.memory import parse_size

    size = None if text is None else parse_size(text)
    if text is not None and not size:
        raise typer.BadParameter(f'"{text}": write a size with its unit, such as 2GB or 800MB', param_hint="--memory")
    return size


def _parse_formats(text: str) -> list[str]:
    chosen = [each.strip().lower() for each in text.split(",")]
    if not set(chosen) <= set(FORMATS):
        raise typer.BadParameter(f'"{text}": use html, pdf or html,pdf', param_hint="--format")
    return chosen


def _print_outcome(outcome: "Outcome") -> None:
    print_lines(outcome.verdict)
    for complaint in outcome.complaints:
        complain(complaint)


@contextmanager
def _reporting_outcome(subject: Path) -> Iterator["Outcome"]:
    """Yields an outcome that records any failure within, and is printed at the end."""
    from reportgen.cli.jobs import Outcome

    outcome = Outcome()
    try:
        yield outcome
    except Exception as error:
        outcome.fail(subject, error)
    _print_outcome(outcome)


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """Pauses garbage collection, since imports make many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # Laying out pages and reading a site's history also make little garbage.
        gc.set_threshold(20_000, 100)
        gc.enable()
