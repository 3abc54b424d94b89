"""Reaching a running daemon from the command line, and `shipfire watch`."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import zmq
from pydantic import BaseModel, ValidationError

from monitor.alarms.messages import describe
from monitor.client import Gap, Key, Message, Position, RefusedError, Subscriber, request
from monitor.config import Alerts, load_config
from monitor.errors import ShipfireError
from monitor.keys import read_key
from monitor.store.durable import write_whole

log = logging.getLogger(__name__)


class _Resume(BaseModel):
    version: Literal[1]
    positions: dict[str, Position]


@dataclass(frozen=True)
class Node:
    """A daemon's control socket, as the command line names it."""

    config_file: Path | None
    control: str | None = None
    key_file: Path | None = None

    def ask(self, command: str, **fields: Any) -> dict[str, Any]:
        alerts = load_config(self.config_file).alerts
        try:
            return request(command, self.control or _from_here(alerts.control), _key(self.key_file, alerts), **fields)
        except (TimeoutError, RefusedError, zmq.ZMQError) as error:
            raise ShipfireError(str(error)) from None


def watch_nodes(
    endpoints: list[str],
    config_file: Path | None,
    key_file: Path | None,
    plain: bool,
    history: bool,
    resume_file: Path | None,
    as_json: bool,
) -> None:
    saved = _read_positions(resume_file) if resume_file and resume_file.exists() else {}
    with open_subscriber(endpoints, load_config(config_file).alerts, key_file, plain, history, saved) as subscriber:
        while True:
            for item in subscriber.receive():
                if isinstance(item, dict):
                    print(format_message(item, as_json), flush=True)
                elif isinstance(item, Gap):
                    log.warning("some past messages of %s cannot be had; its active list follows", item.endpoint)
                elif item.alive:
                    log.info("listening to %s", item.endpoint)
                else:
                    log.warning("%s is silent, or needs another key: its cameras may not be watched", item.endpoint)
            if resume_file and saved != (saved := saved | subscriber.positions):
                _write_positions(resume_file, saved)


def format_message(message: Message, as_json: bool) -> str:
    return json.dumps(message) if as_json else f"{message['time']} {message['node']} {describe(message)}"


def open_subscriber(
    endpoints: Sequence[str],
    alerts: Alerts,
    key_file: Path | None = None,
    plain: bool = False,
    history: bool = True,
    positions: dict[str, Position] | None = None,
) -> Subscriber:
    """To these endpoints or, without any, to the node that `alerts` describes."""
    try:
        return Subscriber(
            *(endpoints or [_from_here(alerts.publish)]),
            key=_key(key_file, alerts),
            plain=plain or not alerts.encrypt_publish,
            history=history,
            positions=positions,
        )
    except zmq.ZMQError as error:
        raise ShipfireError(f"{error}; an endpoint looks like tcp://host:5556") from None


def _key(key_file: Path | None, alerts: Alerts) -> Key | None:
    path = key_file or alerts.key_file
    return read_key(path) if path else None


def _from_here(bound: str) -> str:
    return bound.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")


def _read_positions(path: Path) -> dict[str, Position]:
    try:
        return _Resume.model_validate_json(path.read_bytes()).positions
    except OSError as error:
        raise ShipfireError(f"{path}: {error.strerror}") from None
    except ValidationError:
        raise ShipfireError(f"{path}: not a file that `shipfire watch --resume` of this release wrote") from None


def _write_positions(path: Path, positions: dict[str, Position]) -> None:
    try:
        write_whole(path, _Resume(version=1, positions=positions).model_dump_json().encode())
    except OSError as error:  # alarms must still be shown
        log.warning("%s: %s", path, error.strerror)
