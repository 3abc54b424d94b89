"""Reading a table that a spreadsheet saved."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from monitor.errors import ShipfireError


def read_table(path: Path, text: str, columns: Sequence[str]) -> list[tuple[str, dict[str, str]]]:
    """Each row below the header that has these columns, after its place as `path:line`."""
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(f"{path}:{reader.line_num}", [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise ShipfireError(f"{path}:{reader.line_num}: {error}") from None
        for start, (_, cells) in enumerate(lines):
            header = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
            if set(columns) <= set(header):
                return [(where, _row(where, header, cells)) for where, cells in lines[start + 1 :] if any(cells)]
    raise ShipfireError(f"{path}: expected a table in UTF-8 with the columns {', '.join(columns)}")


def _row(where: str, header: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise ShipfireError(f"{where}: more cells than the header has; write decimals with a point")
    return dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
