"""The console's login, which it must have off loopback."""

import ssl

from monitor.config import Console, host_and_port, is_loopback
from monitor.errors import ShipfireError

_LEAST_PASSWORD = 8


def checked_login(settings: Console) -> tuple[str, str] | None:
    """Raises if the console must not be served with these settings."""
    if path := settings.certificate_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password="")
        except ssl.SSLError:
            raise ShipfireError(f"{path}: not a PEM certificate with its unencrypted private key") from None
        except OSError as error:
            raise ShipfireError(f"certificate_file {path}: {error.strerror}") from None
    password = settings.read_password()
    if settings.username is None and password is None:
        if is_loopback(host_and_port(settings.listen)[0]):
            return None
        raise ShipfireError("off loopback, [console] needs a username and a password")
    if not settings.username or ":" in settings.username or len(password or "") < _LEAST_PASSWORD:
        raise ShipfireError(f"[console] needs a username without ':' and a password of {_LEAST_PASSWORD} characters")
    return settings.username, password or ""
