"""`shipfire check`."""

import json
import logging
from dataclasses import asdict
from pathlib import Path

import typer
from setproctitle import setproctitle

from monitor.cli.tables import print_table

log = logging.getLogger(__name__)


def check(config_file: Path | None, urls: list[str], as_json: bool) -> None:
    if urls:  # they may hold passwords, and anyone can list processes
        setproctitle("shipfire check")
    from monitor.check.probe import probe_all
    from monitor.check.verdict import judge_camera, judge_node
    from monitor.engine.choose import start_best
    from monitor.engine.model_file import read_model
    from monitor.live.setup import load_setup
    from monitor.store.masks import DrawnMasks

    setup = load_setup(config_file, urls)
    config, drawn = setup.config, DrawnMasks(setup.config.state_dir)
    engine, gpu_trouble = start_best(read_model(config.engine.model), config.engine)
    log.info("the config is valid; watching each camera for a few seconds")
    cameras = [judge_camera(probe, engine, drawn) for probe in probe_all(setup.cameras)]
    node = judge_node(config, cameras, engine, gpu_trouble, drawn)
    problems = [f"{camera.camera}: {each}" for camera in cameras for each in camera.problems] + node.problems
    if as_json:
        print(*map(json.dumps, [*map(asdict, cameras), asdict(node)]), sep="\n")
    else:
        rows = [
            (
                *(each.camera, each.codec or "-", "x".join(map(str, each.size)) if each.size else "-"),
                *(_figure(each.fps, ".0f"), _figure(each.mbit_per_s, ".1f"), _figure(each.keyframe_s, ".1f")),
                *(each.picture or "NO VIDEO", _figure(each.cores, ".3f")),
            )
            for each in cameras
        ]
        print_table(("camera", "codec", "size", "fps", "Mbit/s", "keyframe s", "picture", "cores"), rows)
        print(f"{node.model} runs on {node.backend}.")
        if node.cameras_possible is not None:
            load = f"Quiet watching takes {node.cores_needed:.2f} of {node.cores} cores"
            print(f"{load}; this computer can carry about {node.cameras_possible} such cameras.")
        for camera in cameras:
            print(*(f"advice: {camera.camera}: {each}\n" for each in camera.advice), sep="", end="")
        print(*(f"PROBLEM: {each}" for each in problems) if problems else ["No problems."], sep="\n")
    if problems:
        raise typer.Exit(1)


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
