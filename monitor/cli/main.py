"""The `shipfire` command line. Each command imports its work when it runs, so `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.command import new_app, run_app

app = new_app("Turns a ship's CCTV into a fire and smoke alarm.")

ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The daemon's TOML settings.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Camera = Annotated[str, typer.Argument(metavar="CAMERA")]
Urls = Annotated[
    list[str] | None, typer.Argument(metavar="[URL]...", help="rtsp(s)://, http(s)://, a file or a device.")
]
KeyFile = Annotated[Path | None, typer.Option("--key", metavar="FILE", help="A client's key from `shipfire keys`.")]
Control = Annotated[str | None, typer.Option(metavar="ENDPOINT", help="Another node's alerts.control.")]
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
def check(urls: Urls = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """Try the config and each camera, and say whether this computer can carry them."""
    from monitor.cli.check import check

    check(config, urls or [], as_json)


@app.command()
def bench(
    config: ConfigFile = None,
    model: Model = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="For how long to measure.")] = 6,
    as_json: Json = False,
) -> None:
    """Check the engine against the CPU, time it, and estimate how many cameras this computer carries."""
    from monitor.cli.bench import run_bench

    run_bench(config, model, seconds, as_json)


@app.command()
def run(urls: Urls = None, config: ConfigFile = None) -> None:
    """Watch cameras and publish alarms until stopped."""
    from monitor.cli.run import run_daemon

    run_daemon(config, urls or [])


@app.command()
def watch(
    endpoints: Annotated[
        list[str] | None, typer.Argument(metavar="[ENDPOINT]...", help="Each node's alerts.publish.")
    ] = None,
    config: ConfigFile = None,
    key: KeyFile = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="The nodes publish unencrypted; the key is for replay.")
    ] = False,
    history: Annotated[bool, typer.Option(help="Start with the whole journal, or with just the active list.")] = True,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the place here, and go on from it.")] = None,
    as_json: Json = False,
) -> None:
    """Print the alarms and faults of one or many nodes."""
    from monitor.cli.remote import watch_nodes

    watch_nodes(endpoints or [], config, key, plain, history, resume, as_json)


@app.command()
def status(config: ConfigFile = None, control: Control = None, key: KeyFile = None, as_json: Json = False) -> None:
    """Show how each camera stands. Exit status: 0 all is well, 1 no answer, 3 not all is well, 4 an alarm."""
    from monitor.cli.crew import show_status
    from monitor.cli.remote import Node

    show_status(Node(config, control, key), as_json)


@app.command()
def drill(
    camera: Camera,
    smoke: Annotated[bool, typer.Option("--smoke", help="Smoke instead of a flame.")] = False,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Lay a simulated flame over a camera's live picture, and fail unless an alarm follows."""
    from monitor.cli.crew import run_drill

    run_drill(camera, "smoke" if smoke else "fire", config, as_json)


@app.command()
def inhibit(
    camera: Camera,
    duration: Annotated[str | None, typer.Option("--for", metavar="TIME", help="Such as 2h or 45m.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Shown everywhere, and journalled.")] = None,
    end: Annotated[bool, typer.Option("--end", help="End its inhibit now.")] = False,
    config: ConfigFile = None,
    control: Control = None,
    key: KeyFile = None,
) -> None:
    """Keep a camera from alarming for a while, as during welding or loading."""
    from monitor.cli import crew
    from monitor.cli.remote import Node

    crew.inhibit(Node(config, control, key), camera, duration, reason, end)


@app.command()
def ack(
    alarm_id: Id,
    false_alarm: Annotated[bool, typer.Option("--false-alarm", help="There was no fire or smoke.")] = False,
    config: ConfigFile = None,
    control: Control = None,
    key: KeyFile = None,
) -> None:
    """Acknowledge an alarm or fault."""
    from monitor.cli.remote import Node

    Node(config, control, key).ask("ack", id=alarm_id, false_alarm=false_alarm)
    print(f"acknowledged {alarm_id}")


@app.command()
def close(alarm_id: Id, config: ConfigFile = None, control: Control = None, key: KeyFile = None) -> None:
    """Take an alarm off the list when its camera is gone or blind, so that it cannot clear."""
    from monitor.cli.remote import Node

    Node(config, control, key).ask("close", id=alarm_id)
    print(f"closed {alarm_id}")


@app.command()
def events(
    config: ConfigFile = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera's.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2027-01-02T10:15, in UTC.")] = None,
    last: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the newest N.")] = None,
    as_json: Json = False,
) -> None:
    """List the journal's alarms and faults, oldest first."""
    from monitor.cli.history import list_events

    list_events(config, camera, since, last, as_json)


@app.command()
def export(
    alarm_id: Id,
    config: ConfigFile = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, shipfire-ID.zip.")] = None,
) -> None:
    """Write one incident's messages, snapshot and video as one zip."""
    from monitor.cli.history import export_incident

    export_incident(alarm_id, config, out)


@app.command()
def negatives(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for `shipfire-train train --extra`.")],
    config: ConfigFile = None,
) -> None:
    """Write false alarms and ordinary pictures as a dataset to fine-tune on."""
    from monitor.cli.history import write_negatives

    write_negatives(config, out)


@app.command()
def bridge(config: ConfigFile = None) -> None:
    """Pass alerts to the bridge as NMEA 0183, until stopped."""
    from monitor.cli.bridge import run_bridge

    run_bridge(config)


@app.command()
def keys(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    clients: Annotated[list[str], typer.Argument(metavar="CLIENT...", help="A name for each subscriber.")],
) -> None:
    """Make keys for a node and its clients, keeping any that exist, and print the config for them."""
    from monitor.cli.keys import make_keys

    make_keys(folder, clients)


@app.command()
def install(
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="Only write the files, under this folder.")] = None,
) -> None:
    """Set up the systemd services and a starter config."""
    from monitor.service.install import install

    install(root)


@app.command()
def scan(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", readable=False)],
    as_json: Json = False,
    config: ConfigFile = None,
    model: Model = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="With this camera's masks and settings.")] = None,
) -> None:
    """Print the alarms that recordings would have raised."""
    from monitor.cli.files import scan_videos

    scan_videos(videos, config, model, camera, as_json)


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
