"""How the node and each camera stand, for `shipfire status` and the console."""

from collections.abc import Sequence
from typing import Any

from monitor.boxes import KINDS, Detection
from monitor.client import Message
from monitor.health.faults import INHIBITED, NODE
from monitor.live.camera import Camera
from monitor.live.daemon import Daemon

# From worst to best. Only "watching" means that a fire there would raise an alarm and none has.
_STATES = ("alarm", "fault", "inhibited", "starting", "poor_picture", "drill", "watching")


def status(daemon: Daemon, now_s: float) -> dict[str, Any]:
    heartbeat = daemon.heartbeat()
    listed: dict[str, list[Message]] = {name: [] for name in (NODE, *daemon.fleet.cameras)}
    for message in heartbeat["active"]:
        listed.setdefault(message["camera"], []).append(message)
    cameras = [_camera(daemon, camera, listed[name], now_s) for name, camera in daemon.fleet.cameras.items()]
    states = [*(camera["state"] for camera in cameras), *map(_state_of, heartbeat["active"])]
    return {**heartbeat, "state": min(states, key=_STATES.index), "engine": daemon.engine.name, "cameras": cameras}


def _state_of(message: Message) -> str:
    if message["kind"] in KINDS:
        return "drill" if message["drill"] else "alarm"
    return "inhibited" if message["kind"] == INHIBITED else "fault"


def _camera(daemon: Daemon, camera: Camera, listed: list[Message], now_s: float) -> dict[str, Any]:
    glimpse, drawn = camera.glimpse, daemon.masks.of(camera.name)
    own = "starting" if glimpse is None else "poor_picture" if camera.picture_problem else "watching"
    return {
        "name": camera.name,
        "location": camera.spec.location,
        "state": min([own, *map(_state_of, listed), *(["drill"] if camera.drill else [])], key=_STATES.index),
        "picture_problem": camera.picture_problem,
        "fps": round(camera.fps, 1),
        "looks": camera.analysed,
        "look_age_s": round(camera.health.look_age_s(now_s), 1) if glimpse else None,
        "inhibit_left_s": round(daemon.inhibits.left_s(camera.name, now_s)),
        "masks": [
            {**mask.model_dump(), "drawn": is_drawn}
            for is_drawn, masks in ((False, camera.spec.tuning.masks), (True, drawn))
            for mask in masks
        ],
        "masked_share": round(camera.tuning.most_masked_share, 3),
        "candidates": _boxes(glimpse.candidates if glimpse else ()),
        "ignored": _boxes(glimpse.ignored if glimpse else ()),
    }


def _boxes(detections: Sequence[Detection]) -> list[dict[str, Any]]:
    return [{"kind": kind, "score": round(score, 2), "box": box.rounded()} for kind, score, box in detections]
