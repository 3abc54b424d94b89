"""What every shipfire command shares: logs on stderr, and one line instead of a traceback."""

import io
import logging
import os
import sys

import typer

from monitor.errors import ShipfireError


def new_app(summary: str) -> typer.Typer:
    # Typer's own tracebacks print local variables, and those include camera passwords.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # or a camera's location could stop an alarm being printed
    handler = logging.StreamHandler()
    journald = _stderr_is_journald()
    handler.setFormatter(_JournaldFormatter() if journald else logging.Formatter("%(levelname)s %(message)s"))
    for package in ("augment", "monitor", "training"):
        logger = logging.getLogger(package)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        app()
    except ShipfireError as error:
        sys.exit(f"{'<3>' if journald else ''}error: {error}")


class _JournaldFormatter(logging.Formatter):
    """journald adds the time, and takes each line's priority from its first characters."""

    def format(self, record: logging.LogRecord) -> str:
        priority = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4}.get(record.levelno, 6)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def _stderr_is_journald() -> bool:
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
