"""The daemon's own folder, locked against a second daemon."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from monitor.errors import ShipfireError

_SICK_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """A full or read-only disk is no reason not to watch; the journal's fault will name it."""
    with ExitStack() as stack:
        try:
            state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(state_dir, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ShipfireError(f"state_dir {state_dir} is in use by another shipfire daemon") from None
        except OSError as error:
            if error.errno not in _SICK_DISK:
                raise ShipfireError(f"state_dir {state_dir}: {error.strerror}") from None
        yield
