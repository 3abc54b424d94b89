"""kill -9 at random moments, while a fire burns and messages flow."""

import json
import random
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import zmq

from benchmarks.rig.footage import encode
from benchmarks.rig.node import Node, node
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.client import Message, RefusedError, Subscriber, request
from monitor.simulate.deck import DeckScene
from monitor.store.journal import Journal

_PATIENCE_S = 90.0


@dataclass(frozen=True)
class Kills:
    journalled: int
    published: int  # as a bare SUB socket heard them, with no replay
    lost: int
    epochs: int
    breaks: int
    client_agrees: bool
    alarms: int


def kill_at_random(folder: Path, kills: int) -> Kills:
    folder.mkdir()
    rng, scene, received = random.Random(0), DeckScene(0, "fire", onset_s=-10), list[Message]()
    published: list[Message] = []
    video = encode(folder / "fire.mp4", (scene.picture(number / 8) for number in range(80)), 8)
    with ExitStack() as rig:
        url = f"{rig.enter_context(rtsp_server())}/deck"
        rig.enter_context(camera(video, url))
        daemon = rig.enter_context(node(folder, {"deck": {"url": url}}))
        good_config, subscriber = daemon.config.read_text(), rig.enter_context(Subscriber(daemon.publish))
        witness: zmq.Socket[bytes] = rig.enter_context(zmq.Context.instance().socket(zmq.SUB))
        witness.rcvhwm = witness.linger = 0
        witness.subscribe("")
        witness.connect(daemon.publish)

        def listen(timeout_s: float) -> None:
            received.extend(item for item in subscriber.receive(timeout_s) if isinstance(item, dict))
            while witness.poll(0):  # a SUB socket subscribes again after a reconnect only while it is being read
                topic, body = witness.recv_multipart()
                if topic != b"heartbeat/":
                    published.append(json.loads(body))

        def wait_until_up() -> None:
            deadline_s = time.monotonic() + _PATIENCE_S
            while not (_answers(daemon) and any(message["kind"] == "fire" for message in received)):
                listen(0.1)
                if time.monotonic() > deadline_s:
                    raise TimeoutError("the daemon did not come back with its alarm")

        for number in range(kills):
            if number % 5 == 4:
                time.sleep(rng.uniform(0, 3))  # while it starts
            else:
                wait_until_up()
                until_s = time.monotonic() + rng.uniform(0, 4)
                while time.monotonic() < until_s:
                    _stir(daemon, subscriber, rng)
                    listen(rng.uniform(0, 0.1))
            daemon.kill()
            daemon.config.write_text(good_config)
            daemon.start()
        wait_until_up()
        until_s = time.monotonic() + 8  # time enough for a second alarm, were there to be one
        while time.monotonic() < until_s:
            listen(0.1)
    journal = list(Journal(daemon.state).history())
    by_number = {(message["epoch"], message["seq"]): message for message in journal}
    return Kills(
        journalled=len(journal),
        published=len(published),
        lost=sum(by_number.get((message["epoch"], message["seq"])) != message for message in published),
        epochs=len({message["epoch"] for message in journal}),
        breaks=sum(after["seq"] != before["seq"] + 1 for before, after in pairwise(journal)),
        client_agrees=received == journal,
        alarms=sum(message["kind"] == "fire" and message["event"] == "raised" for message in journal),
    )


def _answers(daemon: Node) -> bool:
    with suppress(TimeoutError, RefusedError):
        return bool(request("state", daemon.control, timeout_s=0.3))
    return False


def _stir(daemon: Node, subscriber: Subscriber, rng: random.Random) -> None:
    """Make messages: each differently broken config is a new fault, and everything gets acknowledged."""
    daemon.config.write_text(f"mistake_{rng.getrandbits(32)} = 1")
    daemon.process.send_signal(signal.SIGHUP)
    for message in subscriber.active:
        with suppress(TimeoutError, RefusedError):
            request("ack", daemon.control, timeout_s=0.01, id=message["id"])
