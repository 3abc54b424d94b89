"""The `shipfire-augment` command. Each verb imports what it needs, so that `--help` is quick."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, cast, get_type_hints

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID
from rich.table import Table

from augment.blending.settings import Settings, Span, knobs, option, parse_span
from augment.job import Job, usable_cores
from augment.limits import MAX_COUNT, SHARES, SIMILARITY
from monitor.command import new_app, run_app

app = new_app("Make datasets of fire and smoke: import, de-duplicate, blend, split and check them.")

_FROM_EXTRA = ("gradio", "matplotlib", "rembg", "starlette", "yaml")
_MODEL = "Background removal"
Folders = Annotated[list[Path], typer.Argument(help="Folders of pictures, with or without labels.", show_default=False)]
Out = Annotated[Path, typer.Option(help="A new folder to write to.", show_default=False)]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The same seed gives the same result.")]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="Threads to use.", show_default="one a core")]
Similarity = Annotated[float, typer.Option(min=50, max=100, help="Per cent from which two pictures are copies.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
ModelDir = Annotated[Path | None, typer.Option(help="A folder that holds u2net.onnx.", rich_help_panel=_MODEL)]
Download = Annotated[
    bool, typer.Option("--download-model", help="Let rembg fetch u2net (176 MB) once.", rich_help_panel=_MODEL)
]


@contextmanager
def _job(workers: int | None) -> Iterator[Job]:
    """A job with a progress bar on a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield Job(workers or usable_cores(), show)


def _finish(message: str, job: Job, err: bool = False) -> None:
    typer.echo(f"{message}; {len(job.skipped)} skipped", err=err)


def _with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for every blend setting, in place of its `**chosen`."""
    *parameters, _ = inspect.signature(command).parameters.values()
    types = get_type_hints(Settings)
    for name, knob in knobs():
        kind, default = types[name], getattr(Settings, name)
        limits = "" if kind is bool else f" ({knob.low:g} to {knob.high:g})"
        metavar = {Span: "A[:B]", bool: None}.get(kind, "N")
        shown = typer.Option(option(name), help=f"{knob.help}{limits}.", metavar=metavar, rich_help_panel=knob.group)
        if kind is Span:
            kind, default = str, str(default)
        annotation = Annotated[kind, shown]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


@app.command()
@_with_settings
def blend(
    *,
    ships: Annotated[
        list[Path] | None,
        typer.Option(help="images/ plus labels/, or a flat folder of ships without fire. Repeatable."),
    ] = None,
    seas: Annotated[list[Path], typer.Option(help="Backgrounds: seas, or your own camera views. Repeatable.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one that this same command left unfinished.")],
    count: Annotated[int, typer.Option(min=1, max=MAX_COUNT, help="Number of pictures.")],
    seed: Seed = 0,
    workers: Workers = None,
    fires: Annotated[
        list[Path] | None,
        typer.Option(
            help="Labelled pictures that lend real flames and smoke to --ignite.", rich_help_panel="Early fires"
        ),
    ] = None,
    model_dir: ModelDir = None,
    download_model: Download = False,
    **chosen: Any,
) -> None:
    """Cut ships out and blend them onto seas, with their fire and smoke boxes.

    A setting given as A:B is drawn from that range for each picture.
    """
    chosen |= {name: parse_span(name, value) for name, value in chosen.items() if isinstance(value, str)}
    settings = Settings(**chosen)
    from augment.blending import run
    from augment.blending.remover import Remover
    from augment.blending.sources import Inputs

    wanted = run.Blend(Inputs(ships or [], seas, fires or []), settings, seed)
    with _job(workers) as job:
        made = run.blend(wanted, out, count, Remover(model_dir, download_model), job)
    _finish(f"{out}: {made} pictures made" + (f", {count - made} already there" if made < count else ""), job)


@app.command("app")
def serve(
    root: Annotated[Path, typer.Option(help="Datasets are written only below this folder.")] = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port on 127.0.0.1; 0 takes a free one.")] = 7860,
    model_dir: ModelDir = None,
    download_model: Download = False,
) -> None:
    """Blend in a browser, on this machine only."""
    from augment.app.server import serve
    from augment.blending.remover import Remover

    serve(root, port, Remover(model_dir, download_model))


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(help="Pictures with YOLO, LabelMe, COCO or VOC labels.")],
    out: Out,
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="NAME=KIND", help="Take a class as fire, smoke or ignore. Repeatable."),
    ] = None,
    keep_unlabelled: Annotated[
        bool, typer.Option("--keep-unlabelled", help="Take pictures that no file describes as free of fire and smoke.")
    ] = False,
    workers: Workers = None,
) -> None:
    """Convert another tool's labels into a dataset of 0 fire and 1 smoke."""
    from augment.importing import import_dataset

    with _job(workers) as job:
        count = import_dataset(folder, out, mapping or [], job, keep_unlabelled)
    _finish(f"{out}: {count} pictures imported", job)


@app.command()
def dedupe(
    folders: Folders,
    out: Annotated[Path | None, typer.Option(help="Copy the pictures that are kept to this new folder.")] = None,
    similarity: Similarity = SIMILARITY,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """List resized, mirrored and recompressed copies. Nothing is deleted."""
    from augment.dedupe import dedupe

    with _job(workers) as job:
        kept, duplicates = dedupe(folders, job, out, similarity)
    for copy in duplicates:
        described = f"{copy.picture} is {copy.similarity:g}% like {copy.of}"
        typer.echo(json.dumps(asdict(copy), default=str) if as_json else described)
    _finish(
        f"{len(duplicates)} duplicates, {kept} pictures " + (f"copied to {out}" if out else "distinct"), job, as_json
    )


@app.command()
def split(
    folders: Folders,
    out: Out,
    shares: Annotated[tuple[float, float, float], typer.Option(help="Per cent for train, val and test.")] = SHARES,
    seed: Seed = 0,
    similarity: Similarity = SIMILARITY,
    workers: Workers = None,
) -> None:
    """Copy pictures into train, val and test, keeping copies and blends of one source together."""
    from augment.split import split

    with _job(workers) as job:
        counts = split(folders, out, job, shares, seed, similarity)
    _finish(f"{out}: " + ", ".join(f"{count} {name}" for name, count in counts.items()), job)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A dataset.")],
    out: Annotated[Path | None, typer.Option(help="Write a contact sheet and box charts to this new folder.")] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Count pictures and boxes, and list label problems by file and line."""
    from augment.report import report

    with _job(workers) as job:
        summary = report(folder, job, out)
    if as_json:
        typer.echo(json.dumps(summary))
    else:
        _print_table("Counts", summary["counts"])
        _print_table("Percentiles 10 / 50 / 90", summary["boxes"])
        for problem in summary["problems"]:
            typer.echo(problem)
    _finish(f"{len(summary['problems'])} label problems", job, as_json)


def _print_table(title: str, columns: dict[str, dict[str, Any]]) -> None:
    table = Table(title, *columns, box=None)
    for row in next(iter(columns.values()), {}):
        values = (column[row] for column in columns.values())
        table.add_row(row.replace("_", " "), *(" / ".join(map(str, v if isinstance(v, list) else [v])) for v in values))
    if columns:
        Console().print(table, "")


def main() -> None:
    cast("TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")  # file names from old zip files
    try:
        run_app(app)
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _FROM_EXTRA:
            raise
        sys.exit(f"error: this needs {package}; install shipfire's augment extra: pip install '.[augment]'")
    except OSError as error:  # a full disk, or a folder that may not be written
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
