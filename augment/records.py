"""`records.jsonl`: what each blended picture was made from, one line a picture."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augment.fingerprints import is_fingerprint
from augment.folders import dataset_root
from monitor.errors import ShipfireError

RECORDS = "records.jsonl"
VERSION = 1

Record = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """A user's picture that went into a blend."""

    role: str  # ship, background, or fire (it lent its flames or smoke)
    name: str
    sha256: str
    fingerprint: str


def read_records(folder: Path) -> dict[Path, Record]:
    """The records of the dataset in or around `folder`, and of datasets just below it, by picture."""
    records = {}
    for path in (*dataset_root(folder).glob(RECORDS), *sorted(folder.glob(f"*/{RECORDS}"))):
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    record = _parse(line, f"{path}:{number}")
                    records[(path.parent / record["picture"]).resolve()] = record
    return records


def sources_of(record: Record) -> list[Source]:
    return [Source(**source) for source in record["sources"]]


def _parse(line: bytes, where: str) -> Record:
    try:
        record: Record = json.loads(line)
        if record["v"] != VERSION:
            raise ShipfireError(f"{where}: format version {record['v']!r}, but this shipfire reads version {VERSION}")
        if isinstance(record["picture"], str) and all(is_fingerprint(s.fingerprint) for s in sources_of(record)):
            return record
    except (ValueError, KeyError, TypeError):
        pass
    raise ShipfireError(f"{where}: damaged record; if its blend was interrupted, run the same blend command again")
