"""The ledger on a real SQLite file that is made slow, damaged, lost or too new."""

import json
import math
import sqlite3
import time
from contextlib import closing

import pytest

from monitor.alarms.panel import Entry
from monitor.boxes import WHOLE_PICTURE
from monitor.store.journal import Journal
from monitor.store.ledger import Ledger


@pytest.fixture
def start(tmp_path, rig):
    def start():
        ledger = Ledger(tmp_path, "node")
        rig(closing(ledger.writer))
        return ledger

    return start


def alarm(ledger):
    return ledger.record(Entry("alarm", "cam", "fire", 0.5, WHOLE_PICTURE), "raised")


def replayed(ledger, after):
    return [json.loads(body) for body in ledger.replay(after, 100)[0]]


def until_written(ledger):
    deadline_s = time.monotonic() + 60
    while not ledger.writer.caught_up:
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def test_a_message_is_on_disk_when_it_is_handed_out_and_numbering_goes_on_after_a_restart(start, tmp_path):
    first = alarm(start())
    assert list(Journal(tmp_path).history()) == [first]
    again = start()
    assert again.log.active == [first]
    assert alarm(again).items() >= {"epoch": first["epoch"], "seq": 2}.items()


@pytest.mark.parametrize("recovers", [True, False])
def test_a_stalled_disk_changes_the_epoch_and_loses_nothing_once_it_moves(start, tmp_path, recovers):
    ledger = start()
    sent = [alarm(ledger)]
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        sent += [alarm(ledger), alarm(ledger)]
        assert sent[0]["epoch"] != sent[1]["epoch"] == sent[2]["epoch"]
        assert "took over 0.25 s" in ledger.fault(math.inf).detail
        assert replayed(ledger, {sent[0]["epoch"]: 1}) == sent[1:]
    until_written(ledger)
    if recovers:
        assert ledger.fault(math.inf) is None
        sent.append(alarm(ledger))
    assert list(Journal(tmp_path).history()) == sent

    # Without a write that was waited for, more may have been published than the journal knows.
    restarted = start()
    assert (restarted.log.epoch == sent[-1]["epoch"]) == recovers
    assert replayed(restarted, {}) == restarted.log.active == sent


@pytest.mark.parametrize("where", ["header", "messages"])
def test_a_damaged_journal_is_kept_and_a_new_epoch_begins(start, tmp_path, where):
    first, path = alarm(start()), tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'messages'")
    content, offset = bytearray(path.read_bytes()), 0 if where == "header" else (page - 1) * 4096
    content[offset : offset + 64] = b"\xff" * 64
    path.write_bytes(content)
    ledger = start()
    [kept] = tmp_path.glob("journal-damaged-*.sqlite")
    assert kept.read_bytes() == content
    assert kept.name in ledger.writer.damage
    assert ledger.log.active == ([first] if where == "messages" else [])
    second = alarm(ledger)
    assert second["epoch"] != first["epoch"]
    assert replayed(ledger, {first["epoch"]: 1}) == list(Journal(tmp_path).history()) == [second]


def test_a_journal_deleted_while_running_is_reported_and_the_list_survives(start, tmp_path):
    ledger = start()
    sent = [alarm(ledger)]
    (tmp_path / "journal.sqlite").unlink()
    sent.append(alarm(ledger))
    until_written(ledger)
    assert "disappeared" in ledger.writer.damage
    assert sent[0]["epoch"] != sent[1]["epoch"]
    assert start().log.active == sent


def test_a_newer_releases_journal_is_left_untouched(start, tmp_path):
    alarm(start())
    path = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    content, ledger = path.read_bytes(), start()
    assert alarm(ledger)["seq"] == 1
    assert "version 2" in ledger.fault(math.inf).detail
    assert path.read_bytes() == content


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_a_journal_lost_while_the_daemon_was_down_is_reported_once(start, tmp_path, how):
    alarm(start())
    (tmp_path / "journal.sqlite").write_bytes(b"")
    if how == "deleted":
        (tmp_path / "journal.sqlite").unlink()
    assert "disappeared" in start().writer.damage
    assert start().writer.damage is None


@pytest.mark.parametrize("table", ["messages", "listed"])
@pytest.mark.parametrize("rot", ["CAST(x'7b22ff' AS TEXT)", "replace(body, 'fire', 'fird')"])
def test_a_rotten_row_is_never_used_and_costs_no_other(start, tmp_path, table, rot):
    ledger = start()
    first, second = alarm(ledger), alarm(ledger)
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as database, database:
        database.execute(f"UPDATE {table} SET body = {rot} WHERE id = :id", first)
    again = start()
    if table == "listed":
        assert "checksum" in again.writer.damage
        assert again.log.active == [second]
    else:
        assert replayed(again, {}) == list(Journal(tmp_path).history()) == [second]


def test_a_disk_that_stays_slow_is_trusted_ever_more_slowly(start, tmp_path):
    ledger, waits_s = start(), []
    for _ in range(3):
        with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            alarm(ledger)
        failed_s = time.monotonic()
        until_written(ledger)
        waits_s.append(next(wait_s for wait_s in range(5, 100, 10) if not ledger.fault(failed_s + wait_s)))
    assert waits_s == [15, 25, 45]
