"""`shipfire status`, `drill` and `inhibit`."""

import json
import logging
import re
import time
from pathlib import Path

import typer

from monitor.cli.remote import Node, format_message, open_subscriber
from monitor.cli.tables import print_table, status_rows
from monitor.client import Contact
from monitor.config import load_config
from monitor.errors import ShipfireError
from monitor.health.faults import MAX_INHIBIT_S

log = logging.getLogger(__name__)

_EXIT_CODES = {"watching": 0, "alarm": 4}  # 1 is no answer, and 2 a mistyped command
_NOT_ALL_WELL = 3
_UNITS_S = {"h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,6}(?:\.\d{1,6})?) ?(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"


def show_status(node: Node, as_json: bool) -> None:
    status = node.ask("status")
    del status["ok"]
    if as_json:
        print(json.dumps(status))
    else:
        print_table(*status_rows(status))
        verdict = {"watching": "all is well", "alarm": "ALARM"}.get(status["state"], "not all is well")
        print(f"{status['node']}: {verdict}; {status['engine']}")
    raise typer.Exit(_EXIT_CODES.get(status["state"], _NOT_ALL_WELL))


def run_drill(camera: str, kind: str, config_file: Path | None, as_json: bool) -> None:
    """It succeeds only on hearing the alarm as any subscriber would."""
    with open_subscriber([], load_config(config_file).alerts, history=False) as subscriber:
        started = Node(config_file).ask("drill", camera=camera, kind=kind)
        log.info("simulated %s is on %s for %.0f s; waiting for its alarm", kind, camera, started["lasts_s"])
        started_s, wanted = time.monotonic(), {"camera": camera, "kind": kind, "drill": True, "cleared": False}
        while time.monotonic() - started_s < started["lasts_s"]:
            for item in subscriber.receive():
                if isinstance(item, Contact) and not item.alive:
                    raise ShipfireError(f"the drill failed: nothing is heard on {item.endpoint}")
                if isinstance(item, dict) and wanted.items() <= item.items() and item["seq"] > started["seq"]:
                    print(format_message(item, as_json))
                    log.info("the alarm came after %.1f s; acknowledge it as usual", time.monotonic() - started_s)
                    return
    raise ShipfireError(
        f"the drill failed: no alarm on {camera} within {started['lasts_s']:.0f} s; "
        "see `shipfire status`, and the camera's masks and sensitivity"
    )


def inhibit(node: Node, camera: str, duration: str | None, reason: str | None, end: bool) -> None:
    if end and not (duration or reason):
        node.ask("end_inhibit", camera=camera)
        print(f"{camera} can alarm again")
    elif duration and reason and not end:
        until = node.ask("inhibit", camera=camera, duration_s=parse_duration(duration), reason=reason)["until"]
        print(f"{camera} cannot alarm until {until}")
    else:
        raise ShipfireError("give --for and --reason, or just --end")


def parse_duration(text: str) -> float:
    written = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART}){{1,3}}", written):
        raise ShipfireError(f"--for takes a time such as 2h, 45m or 1h30m, not {text!r}")
    duration_s = sum(float(number) * _UNITS_S[unit[0]] for number, unit in re.findall(_PART, written))
    if not 1 <= duration_s <= MAX_INHIBIT_S:
        raise ShipfireError(f"an inhibit lasts from 1 s to {MAX_INHIBIT_S // 3600} h; for longer work, renew it")
    return duration_s
