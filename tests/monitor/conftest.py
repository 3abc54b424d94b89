import time
from contextlib import ExitStack

import pytest

from benchmarks.rig.footage import encode
from benchmarks.rig.node import node
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.client import Subscriber, request
from monitor.simulate.deck import DeckScene


@pytest.fixture(scope="session")
def deck_video(tmp_path_factory):
    """Makes, once, ten seconds of the simulated deck; if it burns, it does so from the start."""
    folder = tmp_path_factory.mktemp("deck")

    def make(burning=None, codec="libx264"):
        path, scene = folder / f"{burning or 'quiet'}-{codec}.mp4", DeckScene(0, burning, onset_s=-10)
        return path if path.exists() else encode(path, (scene.picture(n / 12) for n in range(120)), 12, codec)

    return make


@pytest.fixture
def rig():
    with ExitStack() as stack:
        yield stack.enter_context


class Inbox:
    """What a subscriber has heard. The time limit only ends a hang; it measures nothing."""

    def __init__(self, subscriber):
        self.subscriber, self.messages = subscriber, []

    def until(self, condition):
        deadline_s = time.monotonic() + 90
        while not (result := condition()):
            assert time.monotonic() < deadline_s, self.messages
            self.messages += [item for item in self.subscriber.receive() if isinstance(item, dict)]
        return result

    def raised(self):
        return [(each["camera"], each["kind"]) for each in self.messages if each["event"] == "raised"]

    def wait(self, **fields):
        return self.until(lambda: next((each for each in self.messages if fields.items() <= each.items()), None))


@pytest.fixture
def inbox():
    return Inbox


@pytest.fixture
def ship(tmp_path, rig, deck_video):
    """Starts RTSP cameras, each given as what burns on it, and a daemon that has looked at them all."""

    def start(cameras, more=None, **settings):
        server = rig(rtsp_server())
        for burning in set(cameras.values()):
            rig(camera(deck_video(burning), f"{server}/{burning}"))
        tables = {name: {"url": f"{server}/{burning}", **settings.get(name, {})} for name, burning in cameras.items()}
        daemon = rig(node(tmp_path, tables, more))
        daemon.tables, daemon.heard = tables, Inbox(rig(Subscriber(daemon.publish)))
        daemon.ask = lambda command, **fields: request(command, daemon.control, timeout_s=60, **fields)
        daemon.heard.until(lambda: all(each["looks"] for each in daemon.ask("status")["cameras"]))
        return daemon

    return start
