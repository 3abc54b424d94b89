import subprocess
import sys
import time

import pytest
import zmq

from monitor.alarms.messages import MessageLog
from monitor.alarms.panel import Entry
from monitor.client import Contact, Subscriber
from monitor.config import Alerts
from monitor.live.sockets import AlertSockets


@pytest.fixture
def sockets():
    context = zmq.Context()
    yield AlertSockets(context, Alerts(publish="tcp://127.0.0.1:0", control="tcp://127.0.0.1:0"))
    context.destroy()


def first_news(subscriber, poke=lambda: None):
    deadline_s = time.monotonic() + 30
    while not (news := subscriber.receive(0.05)):
        assert time.monotonic() < deadline_s
        poke()
    return news


def test_a_missed_alarm_comes_once_from_heartbeats_and_silence_is_reported(sockets):
    log, endpoint = MessageLog("node"), sockets.endpoints[0]
    missed = log.record(Entry("alarm", "cam", "fire"), "raised")
    with Subscriber(endpoint) as subscriber:

        def beat():
            sockets.publish("heartbeat/", log.heartbeat())

        assert first_news(subscriber, beat) == [Contact(endpoint, alive=True), missed]
        beat()
        assert first_news(subscriber) == [Contact(endpoint, alive=False)]
        assert subscriber.active == [missed]
        assert first_news(subscriber, beat) == [Contact(endpoint, alive=True)]


def test_the_client_imports_only_pyzmq():
    program = """
import sys, zmq
before = set(sys.modules)
import monitor.client
print(*sorted(name for name in set(sys.modules) - before if name.split(".")[0] not in sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["monitor", "monitor.client"]
