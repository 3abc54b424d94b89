"""Tables for the terminal, in which names and notes stay text."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from monitor.boxes import KINDS
from monitor.health.faults import INHIBITED

_COLOURS = {"alarm": "bold red", "watching": "green", "drill": "blue"}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    Console(width=None if sys.stdout.isatty() else 400).print(table(header, rows))


def table(header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    made = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        made.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return made


def status_rows(status: dict[str, Any]) -> tuple[Sequence[str], list[Sequence[str | Text]]]:
    """A row for each camera, and one for anything else that has something on the list."""
    cameras = {camera["name"]: camera for camera in status["cameras"]}
    rows: list[Sequence[str | Text]] = []
    for name in dict.fromkeys([*cameras, *(message["camera"] for message in status["active"])]):
        listed = "\n".join(_listed(message) for message in status["active"] if message["camera"] == name)
        if camera := cameras.get(name):
            age = "never" if camera["look_age_s"] is None else f"{camera['look_age_s']:.1f} s ago"
            state = Text(camera["state"], _COLOURS.get(camera["state"], "yellow"))
            masked = f"{camera['masked_share']:.0%}" if camera["masks"] else ""
            rows.append((name, camera["location"] or "", state, f"{camera['fps']:.0f}", age, masked, listed))
        else:
            rows.append((name, "", "", "", "", "", listed))
    return ("camera", "location", "state", "fps", "last look", "masked", "on the list"), rows


def _listed(message: dict[str, Any]) -> str:
    if message["kind"] == INHIBITED:
        return f"inhibited until {message['until'][11:16]} UTC: {message['detail']}"
    marks = [mark for mark in ("drill", "unconfirmed", "acknowledged", "cleared") if message[mark]]
    name = message["kind"].upper() if message["kind"] in KINDS else message["kind"]
    return " ".join([name, *(f"({mark})" for mark in marks), message["id"], message.get("detail", "")]).rstrip()
