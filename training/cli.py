"""The `shipfire-train` command line. Each command imports its work when it runs, so `--help` is quick."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from monitor.command import new_app, run_app
from monitor.errors import ShipfireError

app = new_app("Trains Ship-Fire Net and exports it for the daemon.")

Dataset = Annotated[
    Path, typer.Option("--data", metavar="DIR", help="A YOLO dataset: images/ and labels/, each with train/ and val/.")
]


@app.command()
def train(
    data: Dataset,
    recipe: Annotated[Path, typer.Option(metavar="FILE", help="What to train; see configs/recipes.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. A run found there is resumed.")],
    extra: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="More training pictures in images/ and labels/; repeatable."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Fit the whole run, resumptions included, into this time.")
    ] = None,
    pause_after_minutes: Annotated[float | None, typer.Option(min=0, help="Save and stop this call early.")] = None,
    start_from: Annotated[Path | None, typer.Option(metavar="FILE", help="Weights to start from.")] = None,
    device: Annotated[str, typer.Option(help="cpu, or a GPU's number; by default a GPU if there is one.")] = "",
) -> None:
    """Start or resume a training run."""
    with _training_extra():
        from training import trainer
        from training.recipe import load_recipe

    pause = math.inf if pause_after_minutes is None else pause_after_minutes
    run = trainer.Run(data, out, tuple(extra or ()), minutes, pause, start_from, device)
    progress = trainer.train(load_recipe(recipe), run)
    if progress < 1:
        print(f"paused at {progress:.0%}; the same command resumes it")
    else:
        print(f"done; the weights are {out / 'weights' / 'best.safetensors'}")


@app.command()
def export(
    weights: Annotated[Path, typer.Argument(help="A .safetensors file from `train`.", readable=False)],
    data: Dataset,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, such as mine.shipfire.")],
    input_px: Annotated[
        int, typer.Option(min=64, max=2048, help="The network sees about this many pixels squared.")
    ] = 320,
    name: Annotated[str | None, typer.Option(help="Shown in the log and metrics; by default the file's name.")] = None,
) -> None:
    """Write the model the daemon loads, after checking it against torch on the dataset's val pictures."""
    with _training_extra():
        from training.export import export as export_network
        from training.weights import load_weights

    if not out.parent.is_dir() or out.is_dir():
        raise ShipfireError(f"{out}: --out names a file in a folder that exists")
    model, _ = export_network(load_weights(weights), data, input_px, name or out.stem)
    model.write(out)
    print(f"wrote {out}")


@app.command()
def pack(
    data: Dataset,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .tar.gz to write.")],
    megabytes: Annotated[float, typer.Option(min=0.01, help="The size it must not exceed.")] = 45,
) -> None:
    """Shrink a dataset's train and val splits into one small archive, for a GPU host behind a thin link."""
    from training.pack import pack_dataset

    side_px, quality = pack_dataset(data, out, round(megabytes * 1e6))
    print(f"wrote {out}: {out.stat().st_size / 1e6:.1f} MB, pictures up to {side_px} px at WebP quality {quality}")


@contextmanager
def _training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ShipfireError(f"{error.name} is not installed; install shipfire's [train,onnx] extras") from None


def main() -> None:
    run_app(app)
