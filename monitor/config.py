"""The daemon's settings. Each default is written here and nowhere else."""

import ipaddress
import os
import re
import socket
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from monitor.boxes import KINDS, Kind
from monitor.client import DEFAULT_CONTROL, DEFAULT_PUBLISH
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.errors import ShipfireError
from monitor.tomlfile import read_toml, unknown_key

BackendChoice = Literal["auto", "cuda", "tensorrt", "torch", "openvino", "onnx-cpu"]
_HOST_PORT = re.compile(r"(?:\[(?P<v6>[0-9a-fA-F:.]+)\]|(?P<v4>[\w.*-]+)):(?P<port>[0-9]{1,5})")


def host_and_port(address: str) -> tuple[str, int]:
    match = _HOST_PORT.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise ValueError("expected host:port, such as 127.0.0.1:9556")
    host = match["v6"] or match["v4"]
    return {"*": "0.0.0.0", "localhost": "127.0.0.1"}.get(host, host), int(match["port"])


def _listen_address(address: str) -> str:
    host, port = host_and_port(address)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _endpoint(endpoint: str) -> str:
    scheme, _, address = endpoint.partition("://")
    if scheme.lower() == "ipc" and address:
        return f"ipc://{address}"
    if scheme.lower() != "tcp" or not _HOST_PORT.fullmatch(address):
        raise ValueError(f"expected tcp://host:port or ipc://path, such as {DEFAULT_PUBLISH}")
    return f"tcp://{_listen_address(address)}"


def _is_local(endpoint: str) -> bool:
    return not endpoint.startswith("tcp://") or is_loopback(host_and_port(endpoint.removeprefix("tcp://"))[0])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _public_key(key: str) -> str:
    if not re.fullmatch(r"[][0-9a-zA-Z.:+=^!/*?&<>(){}@%$#-]{40}", key):
        raise ValueError("expected the 40 characters that `shipfire keys` printed")
    return key


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("a name is up to 64 letters, digits, '_', '.' and '-'")
    return name


def _one_line(text: str) -> str:
    if not text.strip() or any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in text):
        raise ValueError("expected one line of text")
    return text.strip()


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _secret_file(path: Path, info: ValidationInfo) -> Path:
    if str(path).startswith("credential:"):
        # Outside the service, root finds them where systemd mounts them.
        folder = os.environ.get("CREDENTIALS_DIRECTORY", "/run/credentials/shipfire.service")
        return Path(folder, str(path).removeprefix("credential:"))
    return _beside_config(path, info)


def _default_state_dir() -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):
        return Path(given.split(":")[0])  # systemd joins several with colons
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "shipfire"


_Listen = Annotated[str, AfterValidator(_listen_address)]
_Endpoint = Annotated[str, AfterValidator(_endpoint)]
_Path = Annotated[Path, Field(strict=False), AfterValidator(_beside_config)]
_SecretFile = Annotated[Path, Field(strict=False), AfterValidator(_secret_file)]
_WatchFps = Annotated[float, Field(ge=0.5, le=30)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Address = Annotated[str, AfterValidator(lambda address: str(ipaddress.ip_address(address)))]
Line = Annotated[str, AfterValidator(_one_line)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_key(key, cls.model_fields))
        return table


class Alerts(_Table):
    publish: _Endpoint = DEFAULT_PUBLISH
    control: _Endpoint = DEFAULT_CONTROL
    key_file: _SecretFile | None = None
    encrypt_publish: bool = True
    clients: dict[str, Annotated[str, AfterValidator(_public_key)]] = {}

    @model_validator(mode="after")
    def _no_open_door(self) -> Self:
        if not self.key_file and not _is_local(self.control):
            raise ValueError(
                "off loopback, control needs key_file, or anyone could acknowledge alarms; run `shipfire keys`"
            )
        asks_encryption = self.encrypt_publish and "encrypt_publish" in self.model_fields_set
        if not self.key_file and (self.clients or asks_encryption):
            raise ValueError("clients and encrypt_publish need key_file; run `shipfire keys`")
        return self


class Evidence(_Table):
    keep_days: float = Field(default=90, gt=0)
    max_gb: float = Field(default=5, gt=0)
    ordinary_pictures: bool = True


class Metrics(_Table):
    listen: _Listen = "127.0.0.1:9556"


class _Login(_Table):
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    password_file: _SecretFile | None = None

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file:
            raise ValueError("give password or password_file, not both")
        return self

    def read_password(self) -> str | None:
        if not self.password_file:
            return self.password
        try:
            return self.password_file.read_text("utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise ShipfireError(f"password_file {self.password_file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ShipfireError(f"password_file {self.password_file}: not UTF-8 text") from None


class Console(_Login):
    enabled: bool = True
    listen: _Listen = "127.0.0.1:8556"
    certificate_file: _SecretFile | None = None  # PEM, with its private key


class Bridge(_Table):
    listen: _Listen = "127.0.0.1:10110"
    connect: _Listen | None = None
    udp: _Listen | None = None
    serial: _Path | None = None
    baud: int = Field(default=38400, ge=4800, le=921600)
    acknowledge: bool = False
    peers: tuple[_Address, ...] = Field(default=(), strict=False)
    nodes: tuple[_Endpoint, ...] = Field(default=(), strict=False)
    key_file: _SecretFile | None = None
    mnemonic: str = Field(default="SHF", pattern=r"^[A-Z0-9]{3}$")

    @model_validator(mode="after")
    def _one_link(self) -> Self:
        links = [name for name in ("connect", "udp", "serial") if getattr(self, name)]
        listening = "listen" in self.model_fields_set and not self.udp
        if len(links) + listening > 1:
            raise ValueError("give one of listen, connect, udp and serial; only udp goes with listen")
        if self.acknowledge and not (links or self.peers or is_loopback(host_and_port(self.listen)[0])):
            raise ValueError("off loopback, acknowledge needs peers, the addresses that may send commands")
        return self


class EngineSettings(_Table):
    model: _Path = DEFAULT_MODEL
    backend: BackendChoice = "auto"
    torch_file: _Path | None = None


class Judgement(_Table):
    sensitivity: Literal["low", "normal", "high"] = "normal"
    verify_s: float | None = Field(default=None, ge=1, le=30)


class Mask(_Table):
    name: Annotated[Line, Field(max_length=40)]
    box: tuple[_Share, ...] = Field(strict=False)
    kinds: tuple[Kind, ...] = Field(default=KINDS, min_length=1, strict=False)

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if len(self.box) != 4 or self.box[0] >= self.box[2] or self.box[1] >= self.box[3]:
            raise ValueError("box is [left, top, right, bottom] in fractions of the picture")
        return self


class CameraSettings(_Login):
    url: str = Field(min_length=1, repr=False)
    watch_fps: _WatchFps | None = None
    location: Annotated[Line, Field(max_length=80)] | None = None
    fire: Judgement = Judgement()
    smoke: Judgement = Judgement()
    masks: tuple[Mask, ...] = Field(default=(), strict=False)


class Config(_Table):
    version: Literal[1] = 1
    node: str = Field(default_factory=socket.gethostname, min_length=1, max_length=253)
    state_dir: _Path = Field(default_factory=_default_state_dir)
    watch_fps: _WatchFps = 0.5
    nvdec: bool = False
    alerts: Alerts = Alerts()
    evidence: Evidence = Evidence()
    metrics: Metrics = Metrics()
    console: Console = Console()
    bridge: Bridge = Bridge()
    engine: EngineSettings = EngineSettings()
    cameras: dict[Annotated[str, AfterValidator(checked_name)], CameraSettings] = {}


def load_config(path: Path | None) -> Config:
    """The file's settings, with relative paths taken from its folder; the defaults if there is no file."""
    if path is None:
        return Config()
    try:
        return Config.model_validate(read_toml(path), context=path.parent)
    except ValidationError as error:
        raise ShipfireError(f"{path}: {first_complaint(error)}") from None


def first_complaint(error: ValidationError) -> str:
    """Only the place and the cause: pydantic's own text quotes the input, which may be a password."""
    first = error.errors()[0]
    place = ".".join(repr(str(part))[1:-1] for part in first["loc"] if part != "[key]")
    shapes = {"model_type": "expected a [table]", "dict_type": "expected a [table]", "tuple_type": "expected a [list]"}
    return ": ".join(filter(None, (place, shapes.get(first["type"], first["msg"]).removeprefix("Value error, "))))
