"""Setting shipfire up as systemd services."""

import os
import re
import subprocess
import sys
from pathlib import Path

from monitor.errors import ShipfireError

_HERE = Path(__file__).parent
_UNITS = ("shipfire.service", "shipfire-bridge.service")
_CONFIG = "etc/shipfire/shipfire.toml"
_ACCOUNT = 'u shipfire - "shipfire fire and smoke alarm" /var/lib/shipfire\n'
_PERMISSIONS = f"d /etc/shipfire 2750 root shipfire\nz /{_CONFIG} 0640 root shipfire\n"
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_ACTIVATE = (
    ("systemd-sysusers", "shipfire.conf"),
    ("systemd-tmpfiles", "--create", "shipfire.conf"),
    ("systemctl", "daemon-reload"),
)


def install(root: Path | None) -> None:
    """Under `root`, only files are written. An existing config is kept."""
    if root is None:
        _check_reachable()
    folder = root or Path("/")
    files = {f"etc/systemd/system/{name}": _unit(name) for name in _UNITS}
    files |= {"etc/sysusers.d/shipfire.conf": _ACCOUNT, "etc/tmpfiles.d/shipfire.conf": _PERMISSIONS}
    try:
        if (folder / _CONFIG).exists():
            print(f"kept {folder / _CONFIG}")
        else:
            files[_CONFIG] = (_HERE / "starter.toml").read_text()
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o640 if name == _CONFIG else 0o644)
            print(f"wrote {folder / name}")
        for command in _ACTIVATE if root is None else ():
            subprocess.run(command, check=True)
    except OSError as error:
        advice = "; run this as root" if isinstance(error, PermissionError) else ""
        raise ShipfireError(f"{error.filename}: {error.strerror}{advice}") from None
    except subprocess.CalledProcessError as error:
        raise ShipfireError(f"`{' '.join(error.cmd)}` failed; is systemd running?") from None
    print(f"Add the cameras to /{_CONFIG}, then: systemctl enable --now shipfire (and, for NMEA, shipfire-bridge)")


def _unit(name: str) -> str:
    if re.search(r"""['"\\\n]""", sys.executable):
        raise ShipfireError(f"systemd cannot start {sys.executable!r}; install shipfire in /opt/shipfire")
    # -P, or a folder named `monitor` in the working directory would be run instead.
    command = f'"{sys.executable.replace("%", "%%")}" -P -m monitor'
    return (_HERE / name).read_text().replace("/opt/shipfire/bin/shipfire", command)


def _check_reachable() -> None:
    for path in (sys.executable, os.path.realpath(sys.executable), os.path.realpath(_HERE)):
        if any(Path(path).is_relative_to(hidden) for hidden in _HIDDEN_FROM_SERVICE):
            raise ShipfireError(f"the hardened service cannot read {path}; install shipfire in /opt/shipfire")
