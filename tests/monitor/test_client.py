"""The client and `shipfire watch` against a real daemon with a long journal."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import zmq

from benchmarks.rig.history import dead_camera, journal_of
from benchmarks.rig.node import SHIPFIRE, node
from benchmarks.rig.relay import relay
from monitor.client import Contact, Gap, Key, Subscriber, acknowledge, request


def items_until(subscriber, wanted):
    items = []
    for _ in range(400):
        items += subscriber.receive()
        if any(map(wanted, items)):
            return items
    raise AssertionError(items)


def is_message(item):
    return isinstance(item, dict)


def test_late_absent_and_cut_off_subscribers_get_every_message_once_in_order(tmp_path, rig, inbox):
    old = journal_of(20_001, tmp_path / "state")
    daemon = rig(node(tmp_path, dead_camera()))
    link, endpoint = rig(relay(daemon.publish))
    heard = inbox(rig(Subscriber(endpoint)))
    fault = heard.wait(camera="off")
    assert heard.messages == [*old, fault]
    assert (fault["epoch"], fault["seq"]) == (old[0]["epoch"], 20_002)
    assert request("state", daemon.control)["active"] == [fault]

    fresh = inbox(rig(Subscriber(daemon.publish, history=False)))
    fresh.wait(camera="off")
    assert fresh.messages == [fault]

    def watch():
        words = ["watch", "--config", daemon.config, "--json", "--no-history", "--resume", tmp_path / "place"]
        with subprocess.Popen([*SHIPFIRE, *words], stdout=subprocess.PIPE) as process:
            message = json.loads(process.stdout.readline())
            heard.until((tmp_path / "place").exists)
            process.kill()
        return message

    assert watch() == fault
    link.mode = "stall"  # as if the node had lost power: no FIN, no RST
    items_until(heard.subscriber, lambda item: item == Contact(endpoint, alive=False))
    acknowledge(fault["id"], daemon.control)
    link.mode = "pass"
    back, missed = items_until(heard.subscriber, is_message)
    assert back == Contact(endpoint, alive=True)
    assert (missed["seq"], missed["event"]) == (20_003, "acknowledged")
    assert watch() == missed


def test_a_subscriber_that_stalls_until_zeromq_drops_messages_loses_none(tmp_path, rig, inbox):
    """A bare PUB socket stands in for the daemon's, since no daemon says 20,001 things at once."""
    old = journal_of(20_001, tmp_path / "state")
    daemon = rig(node(tmp_path, dead_camera()))
    inbox(rig(Subscriber(daemon.publish, history=False))).wait(camera="off")
    publisher = rig(zmq.Context.instance().socket(zmq.XPUB))
    publisher.rcvtimeo, publisher.sndbuf = 10_000, 4096
    endpoint = f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}"
    heard = inbox(rig(Subscriber(endpoint, positions={endpoint: {old[0]["epoch"]: 0}})))
    publisher.recv()
    for message in old:
        publisher.send_multipart([b"fault/gone/", json.dumps(message).encode()])
    while news := heard.subscriber.receive():
        heard.messages += filter(is_message, news)
    assert len(heard.messages) < len(old)
    publisher.send_multipart([b"heartbeat/", json.dumps(request("state", daemon.control)).encode()])
    fault = heard.wait(camera="off")
    assert heard.messages == [*old, fault]


def test_only_listed_keys_may_acknowledge_replay_or_listen(tmp_path, rig, inbox, run):
    printed = run("monitor", "keys", tmp_path / "keys", "bridge", "stranger").stdout
    assert run("monitor", "keys", tmp_path / "keys", "bridge", "stranger").stdout == printed
    bridge, stranger = (Key.read(tmp_path / f"keys/{name}.key") for name in ("bridge", "stranger"))
    assert f'"bridge" = "{bridge.public}"' in printed
    assert bridge.secret not in printed
    assert (tmp_path / "keys/node.key").stat().st_mode & 0o777 == 0o600

    old = journal_of(3, tmp_path / "state")
    settings = {"alerts": {"key_file": "keys/node.key"}, "alerts.clients": {"bridge": bridge.public}}
    daemon = rig(node(tmp_path, cameras := dead_camera(), settings))
    with ExitStack() as stack:
        outsiders = [stack.enter_context(Subscriber(daemon.publish, key=key)) for key in (None, stranger)]
        heard = inbox(stack.enter_context(Subscriber(daemon.publish, key=bridge)))
        fault = heard.wait(camera="off")
        assert heard.messages == [*old, fault]
        assert [each.receive() for each in outsiders] == [[Contact(daemon.publish, alive=False)]] * 2
    remote = ["ack", fault["id"], "--control", daemon.control]
    assert "requires a key" in run("monitor", *remote).stderr
    assert "does not allow this key" in run("monitor", *remote, "--key", tmp_path / "keys/stranger.key").stderr
    assert request("state", daemon.control, bridge)["active"] == [fault]
    assert run("monitor", "ack", fault["id"], "--config", daemon.config).returncode == 0

    daemon.process.send_signal(signal.SIGTERM)
    assert daemon.process.wait(30) == 0
    settings["alerts"]["encrypt_publish"] = False
    daemon.configure(cameras, settings)
    daemon.start()
    *_, gap, listed = items_until(rig(Subscriber(daemon.publish)), is_message)
    assert (gap, listed["id"], listed["acknowledged"]) == (Gap(daemon.publish), fault["id"], True)
    assert inbox(rig(Subscriber(daemon.publish, key=bridge, plain=True))).wait(seq=1) == old[0]


def test_the_client_imports_only_pyzmq():
    program = """
import sys, zmq
before = set(sys.modules)
import monitor.client
print(*sorted(name for name in set(sys.modules) - before if name.split(".")[0] not in sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["monitor", "monitor.client"]
