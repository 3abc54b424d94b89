"""`shipfire keys`."""

import json
import logging
from pathlib import Path

from monitor.config import checked_name
from monitor.errors import ShipfireError
from monitor.keys import ensure_key

log = logging.getLogger(__name__)


def make_keys(folder: Path, clients: list[str]) -> None:
    for name in clients:
        try:
            if checked_name(name) == "node":
                raise ValueError("that name is the node's own")
        except ValueError as error:
            raise ShipfireError(f"client {name!r}: {error}") from None
    node_file = folder.absolute() / "node.key"
    node = ensure_key(node_file, None)
    allowed = {name: ensure_key(folder / f"{name}.key", node).public for name in clients}
    log.info("move each client's .key file from %s to that client, and add this to the node's config:", folder)
    print(f"[alerts]\nkey_file = {json.dumps(str(node_file), ensure_ascii=False)}\n\n[alerts.clients]")
    for name, public in allowed.items():
        print(f'"{name}" = "{public}"')
