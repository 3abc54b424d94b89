"""The control API, which the control socket and the console share. Each command runs on its caller's thread."""

import json
import logging
import time
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from monitor.boxes import Kind
from monitor.config import Line, Mask, first_complaint
from monitor.errors import ShipfireError
from monitor.health.faults import MAX_INHIBIT_S
from monitor.live.daemon import Daemon
from monitor.live.setup import with_masks
from monitor.live.status import status
from monitor.store.writer import TROUBLE

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 4096
_REPLAY_PAGE = 2000
_HISTORY_PAGE = 100

Reply = dict[str, Any]


class _Command(BaseModel):
    model_config = ConfigDict(strict=True)
    v: Literal[1]

    def carry_out(self, daemon: Daemon) -> Reply | None:
        """The reply's fields, if it has any."""
        raise NotImplementedError

    def answer(self, daemon: Daemon) -> str:
        return json.dumps({"ok": True, **(self.carry_out(daemon) or {})})


class _Ack(_Command):
    command: Literal["ack"]
    id: str
    false_alarm: bool = False

    def carry_out(self, daemon: Daemon) -> None:
        daemon.ask(lambda: daemon.acknowledge(self.id, self.false_alarm))


class _Close(_Command):
    command: Literal["close"]
    id: str

    def carry_out(self, daemon: Daemon) -> None:
        daemon.ask(lambda: daemon.close(self.id))


class _State(_Command):
    command: Literal["state"]

    def carry_out(self, daemon: Daemon) -> Reply:
        return daemon.ask(daemon.heartbeat)


class _Status(_Command):
    command: Literal["status"]

    def carry_out(self, daemon: Daemon) -> Reply:
        return daemon.ask(lambda: status(daemon, time.monotonic()))


class _Replay(_Command):
    command: Literal["replay"]
    after: dict[str, Annotated[int, Field(ge=0)]]

    def answer(self, daemon: Daemon) -> str:
        bodies, end = daemon.ledger.replay(self.after, _REPLAY_PAGE)
        head = {"ok": True, "node": daemon.node, "more": end is None}
        head |= {"epoch": end[0], "seq": end[1]} if end else {}
        return f'{json.dumps(head)[:-1]}, "messages": [{",".join(bodies)}]}}'  # they are JSON already


class _History(_Command):
    command: Literal["history"]
    before: int = Field(default=2**62, ge=0, le=2**62)

    def carry_out(self, daemon: Daemon) -> Reply:
        try:
            messages, before = daemon.ledger.journal.latest(self.before, _HISTORY_PAGE)
        except TROUBLE as error:
            raise ShipfireError(f"the journal cannot be read: {error}") from None
        return {"messages": messages, "before": before}


class _Drill(_Command):
    command: Literal["drill"]
    camera: str
    kind: Kind = "fire"

    def carry_out(self, daemon: Daemon) -> Reply:
        return daemon.ask(lambda: {"lasts_s": daemon.start_drill(self.camera, self.kind), **daemon.heartbeat()})


class _Inhibit(_Command):
    command: Literal["inhibit"]
    camera: str
    duration_s: float = Field(ge=1, le=MAX_INHIBIT_S)
    reason: Annotated[Line, Field(max_length=200)]

    def carry_out(self, daemon: Daemon) -> Reply:
        def begin() -> Reply:
            camera, now_s = daemon.fleet.named(self.camera).name, time.monotonic()
            span = daemon.inhibits.begin(camera, self.reason, self.duration_s, now_s, datetime.now(UTC))
            daemon.check(now_s)
            return {"until": span.until}

        return daemon.ask(begin)


class _EndInhibit(_Command):
    command: Literal["end_inhibit"]
    camera: str

    def carry_out(self, daemon: Daemon) -> None:
        def end() -> None:
            if not daemon.inhibits.faults(daemon.fleet.named(self.camera).name):
                raise ShipfireError(f"{self.camera} is not inhibited")
            daemon.end_inhibit(self.camera)
            daemon.check(time.monotonic())

        daemon.ask(end)


class _AddMask(_Command):
    command: Literal["add_mask"]
    camera: str
    mask: Mask

    def carry_out(self, daemon: Daemon) -> None:
        with daemon.masks.editing:
            drawn = (*daemon.masks.of(self.camera), self.mask)
            with_masks(daemon.ask(lambda: daemon.fleet.named(self.camera).spec.tuning), drawn)
            daemon.masks.save(self.camera, drawn)
        log.warning("%s: mask %r added at %s", self.camera, self.mask.name, list(self.mask.box))
        daemon.post(daemon.fleet.retune)


class _RemoveMask(_Command):
    command: Literal["remove_mask"]
    camera: str
    name: str

    def carry_out(self, daemon: Daemon) -> None:
        with daemon.masks.editing:
            drawn = daemon.masks.of(self.camera)
            kept = tuple(mask for mask in drawn if mask.name != self.name)
            if kept == drawn:
                raise ShipfireError(f"no mask named {self.name!r} was drawn on that camera")
            daemon.masks.save(self.camera, kept)
        log.warning("%s: mask %r removed", self.camera, self.name)
        daemon.post(daemon.fleet.retune)


_REQUEST: TypeAdapter[_Command] = TypeAdapter(
    Annotated[
        _Ack
        | _Close
        | _State
        | _Status
        | _Replay
        | _History
        | _Drill
        | _Inhibit
        | _EndInhibit
        | _AddMask
        | _RemoveMask,
        Field(discriminator="command"),
    ]
)


def answer(request: bytes, daemon: Daemon) -> str:
    """The reply as JSON, whatever the request is."""
    try:
        if len(request) > MAX_REQUEST_BYTES:
            raise ShipfireError(f"a request is at most {MAX_REQUEST_BYTES} bytes")
        return _parse(request).answer(daemon)
    except ShipfireError as error:
        return json.dumps({"ok": False, "error": str(error)})
    except Exception:
        log.exception("a control request failed")
        return json.dumps({"ok": False, "error": "the daemon failed to carry that out; see its log"})


def _parse(request: bytes) -> _Command:
    try:
        return _REQUEST.validate_json(request)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            raise ShipfireError("the request is not JSON") from None
        hint = "" if first["loc"] else 'expected {"v": 1, "command": ...}: '
        raise ShipfireError(hint + first_complaint(error)) from None
