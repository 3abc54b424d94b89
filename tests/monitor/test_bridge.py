"""Bridge Alert Management: its states, its sentences, and `shipfire bridge` on each kind of link."""

import os
import pty
import re
import select
import socket
import subprocess
import time
import tty
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pynmeagps import GET, NMEAMessage, NMEAReader

from benchmarks.rig.node import SHIPFIRE, Node
from benchmarks.rig.rtsp import free_port
from monitor.alarms.messages import MessageLog
from monitor.alarms.panel import Entry
from monitor.boxes import WHOLE_PICTURE
from monitor.bridge.alerts import Alerts
from monitor.bridge.conditions import conditions
from monitor.bridge.sentences import Command, Talker, parse_command
from monitor.config import load_config
from monitor.errors import ShipfireError

NOON = datetime(2027, 1, 2, 12, 0, 1, 230000, tzinfo=UTC)
TEXT = r"(?:[^$*,!\\^~\x00-\x1f\x7f-\xff]|\^[0-9A-F]{2})*"
WHICH = r"[A-Z0-9]{3},[1-9]\d{4},[1-9]\d{0,5},[1-9]\d?"
FORMS = {
    "ALF": rf"2,1,\d,\d{{6}}\.\d\d,[AB],[AWC],[VSAUN],{WHICH},\d,(?=.{{1,16}}$){TEXT}|2,2,\d,,,,,{WHICH},\d,{TEXT}",
    "ALC": rf"\d\d,\d\d,\d\d,[0-3](?:,{WHICH}){{0,3}}",
    "ARC": r"\d{6}\.\d\d,[A-Z0-9]*,\d+,\d+,[AQOS]",
    "HBT": r"20,[AV],\d",
}


def checked(line):
    """The sentence, once its length, checksum and every field are right."""
    sentence = NMEAReader.parse(line)
    assert len(line) <= 82
    assert (line[:3], line[-2:]) == (b"$FR", b"\r\n")
    assert re.fullmatch(FORMS[sentence.msgID], ",".join(sentence.payload)), line
    return sentence


def message(kind="fire", camera="hold", **fields):
    box = WHOLE_PICTURE if kind in ("fire", "smoke") else None
    return MessageLog("node").record(Entry("alarm" if box else "fault", camera, kind, box=box, **fields), "raised")


def acn(identifier, instance, letter, mnemonic="SHF"):
    return NMEAMessage(
        "CA", "ACN", GET, payload=["", mnemonic, str(identifier), str(instance), letter, "C"]
    ).serialize()


def changes(alerts, active, now_s=0):
    return [(each.state, each.revision) for each in alerts.update(conditions(active, []), now_s, NOON)]


def test_an_alarm_goes_through_silence_rectification_and_acknowledgement():
    alerts, fire = Alerts(), message()
    assert (changes(alerts, [fire]), changes(alerts, [fire], 999)) == ([("V", 1)], [])
    alerts.listed[0].silenced_s = 1000
    assert [changes(alerts, [fire], now_s) for now_s in (1000, 1029, 1030)] == [[("S", 2)], [], [("V", 3)]]
    assert changes(alerts, [{**fire, "cleared": True}], 1040) == [("U", 4)]
    assert changes(alerts, [], 1050) == [("N", 5)]


def test_forty_dead_cameras_are_one_warning_which_sounds_again_for_another_and_when_ignored():
    alerts, faults = Alerts(), [message("no_video", f"cam{n}", acknowledged=True) for n in range(40)]
    assert changes(alerts, faults) == [("A", 1)]
    assert (alerts.listed[0].condition.priority, alerts.listed[0].description) == ("W", "40 cameras of node: no_video")
    faults.append(message("frozen", "one-more"))
    assert [changes(alerts, faults, now_s) for now_s in (10, 200, 300)] == [[("V", 2)], [], [("V", 3)]]
    assert alerts.listed[0].escalation == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=80), st.integers(0, 8))
def test_any_text_and_any_number_of_alerts_make_lawful_sentences(text, count):
    active = [message(location=f"a{text}", drill=n % 2 == 0, unconfirmed=n % 3 == 0) for n in range(count)]
    active += [message("inhibited", detail=text), message("disk_full", "@node"), message("covered", location=text)]
    alerts, talker = Alerts(), Talker("SHF", "B")
    sent = b"".join(map(talker.alf, alerts.update(conditions(active, ["tcp://[::1]:5556"]), 0, NOON)))
    assert len([checked(line) for line in sent.splitlines(keepends=True)]) == 2 * (count + 4)
    assert sum(checked(line).numAlerts for line in talker.alc(alerts.listed).splitlines(keepends=True)) == count + 4


def test_reserved_and_foreign_characters_are_spelled_as_nmea_does():
    [alert] = Alerts().update(conditions([message(location="Küche, $port* ł ő")], []), 0, NOON)
    assert checked(Talker("SHF", "A").alf(alert).splitlines(True)[1]).alerttxt == "K^FCche^2C ^24port^2A ? o"


@pytest.mark.parametrize(
    ("line", "command"),
    [
        (acn(10001, 7, "A"), Command("SHF", 10001, 7, "A")),
        (b"\\s:CA0001*00\\" + acn("", "", "Q", ""), Command("", 0, 0, "Q")),
        (acn(10001, 7, "A").replace(b"7", b"8", 1), None),
        (acn(10001, 7, "A").partition(b"*")[0], None),
        (acn(10001, 7, "X"), None),
        (b"$CAACN,\xff*00", None),
        (b"$CAACN,*", None),
    ],
)
def test_only_a_sound_acn_is_a_command(line, command):
    assert parse_command(line) == command


def test_acknowledging_off_loopback_needs_named_peers(tmp_path):
    (tmp_path / "c.toml").write_text('[bridge]\nlisten = "0.0.0.0:10110"\nacknowledge = true')
    with pytest.raises(ShipfireError, match="needs peers"):
        load_config(tmp_path / "c.toml")


class Listener:
    """The bridge's end of the wire. The time limit only ends a hang."""

    def __init__(self, descriptor):
        self.descriptor, self.rest, self.heard = descriptor, b"", []

    def send(self, sentence):
        os.write(self.descriptor, sentence)

    def wait(self, kind, **fields):
        deadline_s = time.monotonic() + 90
        while True:
            for each in self.heard:
                if each.msgID == kind and all(getattr(each, key) == value for key, value in fields.items()):
                    self.heard.remove(each)
                    return each
            assert select.select([self.descriptor], [], [], max(deadline_s - time.monotonic(), 0))[0], self.heard
            *lines, self.rest = (self.rest + os.read(self.descriptor, 4096)).split(b"\n")
            self.heard += [checked(line + b"\n") for line in lines]


@contextmanager
def bridge(daemon):
    with subprocess.Popen([*SHIPFIRE, "bridge", "--config", daemon.config], stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


def connected(rig, daemon, port):
    assert b"NMEA on TCP" in rig(bridge(daemon)).stderr.readline()
    return Listener(rig(socket.create_connection(("127.0.0.1", port))).fileno())


def test_a_fire_reaches_the_bridge_is_silenced_and_acknowledged_there_and_a_dead_daemon_is_an_alert(ship, rig):
    link = {"listen": f"127.0.0.1:{(port := free_port())}", "acknowledge": True}
    daemon = ship({"hold": "fire"}, {"bridge": link}, hold={"location": "Hold 1"})
    wire = connected(rig, daemon, port)
    fire = wire.wait("ALF", alerttxt="Fire on CCTV", alertstate="V", alertpriority="A", alertcat="B")
    wire.wait("ALF", alerttxt="Hold 1")
    wire.wait("HBT", status="A")

    with socket.create_connection(("127.0.0.1", port), 30) as web_page:
        web_page.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + acn(10001, fire.alertinst, "A"))
        while web_page.recv(4096):
            pass
    wire.send(acn(10001, 0, "A") + acn(10001, fire.alertinst, "O") + acn(10001, 0, "S"))
    assert [wire.wait("ARC").alertcmd for _ in "AO"] == ["A", "O"]
    wire.wait("ALF", alertstate="S", revisionctr="2")
    wire.send(acn(10001, fire.alertinst, "A"))
    daemon.heard.wait(kind="fire", event="acknowledged")
    wire.wait("ALF", alertstate="A", revisionctr="3")
    wire.send(acn("", "", "Q", ""))
    wire.wait("ALF", alertstate="A", revisionctr="3")

    daemon.ask("inhibit", camera="hold", duration_s=600, reason="loading")
    wire.wait("ALF", alertpriority="C", alertstate="A")
    daemon.kill()
    wire.wait("ALF", alerttxt="Fire CCTV lost", alertpriority="W", alertstate="V")
    wire.wait("HBT", status="V")
    assert wire.wait("ALC", numAlerts=3).alertinst_01 == fire.alertinst


@pytest.mark.parametrize("kind", ["connect", "udp", "serial"])
def test_each_link_carries_alerts_and_refuses_acknowledgement_by_default(tmp_path, rig, kind):
    absent = Node(tmp_path)
    if kind == "serial":
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        address = os.ttyname(theirs)
    else:
        server = rig(socket.socket(type=socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM))
        server.settimeout(60)
        server.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{server.getsockname()[1]}"
    absent.configure({}, {"bridge": {kind: address}})
    rig(bridge(absent))
    if kind == "connect":
        server.listen()
        server.accept()[0].close()  # it must dial again
        ours = rig(server.accept()[0]).fileno()
    elif kind == "udp":
        server.connect(server.recvfrom(1, socket.MSG_PEEK)[1])
        ours = server.fileno()
    wire = Listener(ours)
    lost = wire.wait("ALF", alerttxt="Fire CCTV lost", alertcat="A")
    wire.send(acn(lost.alertid, lost.alertinst, "A"))
    assert wire.wait("ARC").alertinst == int(lost.alertinst)
