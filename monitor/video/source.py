"""Where video comes from: checking a URL, and keeping its password out of sight."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from monitor.errors import ShipfireError

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_MAX_CREDENTIALS = 127  # FFmpeg's RTSP client silently cuts them off here


@dataclass(frozen=True)
class Source:
    address: str = field(repr=False)  # for FFmpeg alone: it holds the password
    label: str  # for people: no credentials, path or query, since any of them can hold a secret
    scheme: str  # one of _SCHEMES, "file" or "device"


def parse_source(url: str, username: str | None = None, password: str | None = None, folder: Path = Path()) -> Source:
    """`url` is rtsp(s)://, http(s)://, a device, or a file relative to `folder`."""
    url = url.strip()
    if not (match := re.fullmatch(r"(\w+)://(.*)", url, re.DOTALL)):
        return local_source(folder / Path(url).expanduser())
    scheme, rest = match[1].lower(), match[2]
    if scheme == "file":
        return local_source(Path(unquote(rest)))
    if scheme not in _SCHEMES:
        raise ShipfireError(f"{scheme}:// is not supported; use rtsp(s)://, http(s)://, a file or a device")
    written, _, location = rest.rpartition("@")
    if re.search(r"[/?#]", written):
        raise ShipfireError(
            "the URL has an @ after a /, ? or #, so its host is unclear; give the password in the "
            "config's password key, or percent-encode those characters"
        )
    label = f"{scheme}://{_host_and_port(location)}"
    written_name, _, written_password = written.partition(":")
    name = unquote(written_name) if username is None else username
    secret = unquote(written_password) if password is None else password
    credentials = f"{quote(name, safe='')}:{quote(secret, safe='')}@" if name or secret else ""
    if len(credentials) - 1 > _MAX_CREDENTIALS:
        raise ShipfireError(f"{label}: username and password exceed {_MAX_CREDENTIALS} characters when percent-encoded")
    return Source(f"{scheme}://{credentials}{location}", label, scheme)


def local_source(path: Path) -> Source:
    # A mistyped URL ends up here, and may hold a password.
    label = re.sub(r":.*@", ":***@", str(path))
    try:
        # A device that is unplugged is a camera that is down, not a mistake in the config.
        if path.is_char_device() or str(path).startswith(("/dev/video", "/dev/v4l/")):
            return Source(str(path), label, "device")
        path.open("rb").close()
    except (OSError, ValueError) as error:
        shown = re.sub(r"([?=&]).*", r"\1***", label, flags=re.DOTALL)
        raise ShipfireError(f"{shown}: {getattr(error, 'strerror', error)}") from None
    return Source(str(path.absolute()), label, "file")


def _host_and_port(location: str) -> str:
    try:
        parts = urlsplit(f"//{location}")
        if parts.hostname and parts.port != 0 and not re.search(r"\s", parts.netloc) and location.isprintable():
            return parts.netloc
    except ValueError:
        pass
    raise ShipfireError("the URL needs a host, and any port must be 1 to 65535, as in rtsp://host:554/stream")
