"""`shipfire watch` and `shipfire ack`: the commands that talk to a running daemon."""

import json
import logging
from pathlib import Path

import zmq

from monitor.alarms.messages import describe
from monitor.client import Contact, Message, RefusedError, Subscriber, acknowledge
from monitor.config import load_config
from monitor.errors import ShipfireError

log = logging.getLogger(__name__)


def watch_nodes(endpoints: list[str], config_file: Path | None, as_json: bool) -> None:
    endpoints = endpoints or [load_config(config_file).alerts.publish.replace("//0.0.0.0:", "//127.0.0.1:")]
    try:
        subscriber = Subscriber(*endpoints)
    except zmq.ZMQError as error:
        raise ShipfireError(f"{error}; an endpoint looks like tcp://host:5556") from None
    with subscriber:
        for item in subscriber:
            if not isinstance(item, Contact):
                print(format_message(item, as_json), flush=True)
            elif item.alive:
                log.info("listening to %s", item.endpoint)
            else:
                log.warning("%s is silent: its cameras may not be watched", item.endpoint)


def format_message(message: Message, as_json: bool) -> str:
    return json.dumps(message) if as_json else f"{message['time']} {message['node']} {describe(message)}"


def acknowledge_alarm(alarm_id: str, config_file: Path | None) -> None:
    try:
        acknowledge(alarm_id, load_config(config_file).alerts.control)
    except (TimeoutError, RefusedError, zmq.ZMQError) as error:
        raise ShipfireError(str(error)) from None
    print(f"acknowledged {alarm_id}")
