"""The `shipfire` command line. Each command imports its work when it runs, so `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.command import new_app, run_app

app = new_app("Turns a ship's CCTV into a fire and smoke alarm.")

ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The daemon's TOML settings.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Model = Annotated[Path | None, typer.Option(metavar="FILE", help="A model from `shipfire-train export`.")]


@app.command()
def demo(
    as_json: Json = False,
    keep_running: Annotated[bool, typer.Option("--keep-running", help="Go on after both alarms.")] = False,
) -> None:
    """Run simulated cameras through the real reader, model and socket."""
    from monitor.cli.demo import run_demo

    run_demo(as_json, keep_running)


@app.command()
def run(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="rtsp(s)://, http(s)://, a file or a device.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Watch cameras and publish alarms until stopped."""
    from monitor.cli.run import run_daemon

    run_daemon(config, urls or [])


@app.command()
def watch(
    endpoints: Annotated[
        list[str] | None, typer.Argument(metavar="[ENDPOINT]...", help="Each node's alerts.publish.")
    ] = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Print the alarms and faults of one or many nodes."""
    from monitor.cli.remote import watch_nodes

    watch_nodes(endpoints or [], config, as_json)


@app.command()
def ack(alarm_id: Annotated[str, typer.Argument(metavar="ID")], config: ConfigFile = None) -> None:
    """Acknowledge an alarm or fault."""
    from monitor.cli.remote import acknowledge_alarm

    acknowledge_alarm(alarm_id, config)


@app.command()
def scan(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", readable=False)],
    as_json: Json = False,
    config: ConfigFile = None,
    model: Model = None,
) -> None:
    """Print the alarms that recordings would have raised."""
    from monitor.cli.files import scan_videos

    scan_videos(videos, config, model, as_json)


@app.command()
def detect(
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE...", readable=False)],
    as_json: Json = False,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="S", help="By default, the model's own thresholds.")
    ] = None,
    config: ConfigFile = None,
    model: Model = None,
) -> None:
    """Print the fire and smoke found in still pictures."""
    from monitor.cli.files import detect_pictures

    detect_pictures(pictures, config, model, min_score, as_json)


def main() -> None:
    run_app(app)
