"""Making and reading the key files of the ZeroMQ sockets."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import zmq

from monitor.client import Key
from monitor.config import Alerts
from monitor.errors import ShipfireError


def read_key(path: Path) -> Key:
    try:
        return Key.read(path)
    except OSError as error:
        raise ShipfireError(f"key file {path}: {error.strerror}") from None
    except (ValueError, RecursionError, zmq.ZMQError):
        raise ShipfireError(f"key file {path}: damaged, or not made by `shipfire keys`") from None


def read_node_key(alerts: Alerts) -> Key | None:
    key = read_key(alerts.key_file) if alerts.key_file else None
    if key and key.node != key.public:
        raise ShipfireError(f"alerts.key_file {alerts.key_file} is a client's key; give node.key")
    return key


def ensure_key(path: Path, node: Key | None) -> Key:
    """The key in `path`, made now if there is none. Without `node`, it is a node's own."""
    if path.exists():
        key = read_key(path)
        if key.node != (node or key).public:
            raise ShipfireError(f"key file {path} belongs to another node's key; move it away first")
        return key
    public, secret = (part.decode() for part in zmq.curve_keypair())
    key = Key(node.public if node else public, public, secret)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            print(json.dumps({"version": 1, **asdict(key)}, indent=2), file=file)
    except OSError as error:
        raise ShipfireError(f"key file {path}: {error.strerror}") from None
    return key
