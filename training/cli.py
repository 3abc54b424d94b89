"""The `shipfire-train` command line. Each command imports its work when it runs, so `--help` is quick."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import monitor
from monitor.command import new_app, run_app
from monitor.errors import ShipfireError

if TYPE_CHECKING:
    from monitor.engine.engine import Engine

app = new_app("Trains Ship-Fire Net and exports it for the daemon.")

_INPUT_PX = 320
_SHIPPED_MODEL = Path(monitor.__file__).parent / "models" / "default.shipfire"

Dataset = Annotated[
    Path, typer.Option("--data", metavar="DIR", help="A YOLO dataset: images/ and labels/, each with train/ and val/.")
]
Extras = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="More training pictures in images/ and labels/; repeatable.")
]
InputPx = Annotated[int, typer.Option(min=64, max=2048, help="Weights see about this many pixels squared.")]
Device = Annotated[str, typer.Option(help="cpu, or a GPU's number; by default a GPU if there is one.")]


@app.command()
def train(
    data: Dataset,
    recipe: Annotated[Path, typer.Option(metavar="FILE", help="What to train; see configs/recipes.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. A run found there is resumed.")],
    extra: Extras = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Fit the whole run, resumptions included, into this time.")
    ] = None,
    pause_after_minutes: Annotated[float | None, typer.Option(min=0, help="Save and stop this call early.")] = None,
    start_from: Annotated[Path | None, typer.Option(metavar="FILE", help="Weights to start from.")] = None,
    teacher: Annotated[Path | None, typer.Option(metavar="FILE", help="Weights to distil from.")] = None,
    device: Device = "",
) -> None:
    """Start or resume a training run."""
    with _training_extra():
        from training import trainer
        from training.recipe import load_recipe

    pause = math.inf if pause_after_minutes is None else pause_after_minutes
    run = trainer.Run(data, out, tuple(extra or ()), minutes, pause, start_from, device, teacher)
    with _writing(out):
        progress = trainer.train(load_recipe(recipe), run)
    if progress < 1:
        print(f"paused at {progress:.0%}; the same command resumes it")
    else:
        print(f"done; the weights are {out / 'weights' / 'best.safetensors'}")


@app.command()
def evaluate(
    model: Annotated[
        Path,
        typer.Argument(
            help="An exported model, or weights; by default the shipped model.", show_default=False, readable=False
        ),
    ] = _SHIPPED_MODEL,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="A YOLO dataset.")] = None,
    split: Annotated[list[str] | None, typer.Option(metavar="NAME", help="By default val; repeatable.")] = None,
    clips: Annotated[Path | None, typer.Option(metavar="DIR", help="Videos, with their truths in index.csv.")] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Name what this model caught; exit with 1 if a clip is lost.")
    ] = None,
    pick_thresholds: Annotated[
        bool, typer.Option("--pick-thresholds", help="On val, in place of an exported model's own.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the report, curves and worst mistakes.")] = None,
    input_px: InputPx = _INPUT_PX,
    backend: Annotated[str, typer.Option(help="For an exported model, as the daemon's engine.backend.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure a model on labelled pictures, and on clips through the daemon's own logic."""
    with _training_extra():
        from training.evaluation import report as reports

    if not data and not clips:
        raise ShipfireError("give --data, --clips or both")
    material = reports.Material(data, split or ["val"], clips)
    engines = [_engine(path, data, pick_thresholds, input_px, backend) for path in (model, against) if path]
    with _writing(out):
        if out:
            out.mkdir(parents=True, exist_ok=True)
        report = reports.evaluate(engines[0], material, out)
        if against:
            report.compare_with(before := reports.evaluate(engines[1], material))
            print(before.as_json() if as_json else "\n".join([*reports.describe(before), ""]))
        print(report.as_json() if as_json else "\n".join(reports.describe(report)))
        if out:
            (out / "report.json").write_text(report.as_json())
    if report.lost.get("clips"):
        raise typer.Exit(1)


@app.command()
def mine(
    data: Dataset,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for `train --extra`.")],
    model: Annotated[
        Path, typer.Option(metavar="FILE", help="By default the shipped one.", show_default=False)
    ] = _SHIPPED_MODEL,
) -> None:
    """Collect the training pictures without fire that fool a model."""
    with _training_extra():
        from training.mine import mine as mine_negatives

    with _writing(out):
        fooled, quiet = mine_negatives(_engine(model, data, False, _INPUT_PX, "auto"), data, out)
    print(f"wrote {out}: {fooled} of {quiet} pictures without fire gave a candidate")


@app.command()
def ablate(
    data: Dataset,
    recipe: Annotated[Path, typer.Option(metavar="FILE", help="Every network's budget; its [network] is ignored.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and table.md. Runs found there are resumed.")],
    blends: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="From `blend`; repeatable.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="ROW", help="Train just these; repeatable.")] = None,
    split: Annotated[str, typer.Option(metavar="NAME", help="Where accuracy is measured.")] = "val",
    device: Device = "",
) -> None:
    """Compare the paper's modules, YOLOv10n, the MobileNetV4 variant and blends, at one budget."""
    with _training_extra():
        from training.ablation import ablate as compare
        from training.recipe import load_recipe
        from training.trainer import Run

    with _writing(out):
        table = compare(load_recipe(recipe), Run(data, out, tuple(blends or ()), device=device), only or [], split)
        (out / "table.md").write_text(f"{table}\n")
    print(table)


@app.command()
def export(
    weights: Annotated[Path, typer.Argument(help="A .safetensors file from `train`.", readable=False)],
    data: Dataset,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, such as mine.shipfire.")],
    input_px: InputPx = _INPUT_PX,
    fp32: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the FP32 ONNX graph.")] = None,
    name: Annotated[str | None, typer.Option(help="Shown in the log and metrics; by default the file's name.")] = None,
) -> None:
    """Write the model the daemon loads, after checking it against torch on the dataset's val pictures."""
    with _training_extra():
        from training.export import export as export_network
        from training.weights import load_weights

    for path in filter(None, (out, fp32)):
        if not path.parent.is_dir() or path.is_dir():
            raise ShipfireError(f"{path}: name a file in a folder that exists")
    exported = export_network(load_weights(weights), data, input_px, name or out.stem)
    with _writing(out):
        exported.model.write(out)
        if fp32:
            fp32.write_bytes(exported.fp32_onnx)
    print(f"wrote {out}")


@app.command("compile")
def compile_weights(
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the daemon's engine.torch_file.")],
    weights: Annotated[Path | None, typer.Argument(help="By default, the shipped ones.", readable=False)] = None,
) -> None:
    """Prepare weights for the torch back end of this computer."""
    with _training_extra():
        from training.graph import compile_for_torch
        from training.weights import SHIPPED, load_weights

    with _writing(out):
        print(f"wrote {out} for {compile_for_torch(load_weights(weights or SHIPPED), out)}")


@app.command()
def pack(
    data: Dataset,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .tar.gz to write.")],
    megabytes: Annotated[float, typer.Option(min=0.01, help="The size it must not exceed.")] = 45,
    extra: Extras = None,
) -> None:
    """Shrink a dataset's train and val splits into one small archive, for a GPU host behind a thin link."""
    from training.pack import pack_dataset

    side_px, quality = pack_dataset(data, out, round(megabytes * 1e6), extra or ())
    print(f"wrote {out}: {out.stat().st_size / 1e6:.1f} MB, pictures up to {side_px} px at WebP quality {quality}")


def _engine(path: Path, dataset: Path | None, pick_thresholds: bool, input_px: int, backend: str) -> "Engine":
    from training.evaluation.engines import open_engine
    from training.evaluation.report import with_picked_thresholds

    engine, has_thresholds = open_engine(path, input_px, backend)
    if has_thresholds and not pick_thresholds:
        return engine
    if not dataset:
        raise ShipfireError(f"{path}: picking its thresholds takes --data")
    return with_picked_thresholds(engine, dataset)


@contextmanager
def _writing(out: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ShipfireError(f"{error.filename or out}: {error.strerror}") from None


@contextmanager
def _training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ShipfireError(f"{error.name} is not installed; install shipfire's [train,onnx] extras") from None


def main() -> None:
    run_app(app)
