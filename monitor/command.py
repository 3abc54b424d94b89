"""What every shipfire command shares: logs on stderr, and one line instead of a traceback."""

import logging
import sys

import typer

from monitor.errors import ShipfireError


def new_app(summary: str) -> typer.Typer:
    # Typer's own tracebacks print local variables, and those include camera passwords.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    for package in ("augment", "monitor", "training"):
        logger = logging.getLogger(package)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        app()
    except ShipfireError as error:
        sys.exit(f"error: {error}")
