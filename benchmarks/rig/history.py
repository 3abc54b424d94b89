"""A node with a long past."""

from pathlib import Path

from benchmarks.rig.rtsp import free_port
from monitor.alarms.messages import MessageLog
from monitor.alarms.panel import Entry
from monitor.client import Message
from monitor.store.journal import Journal


def dead_camera() -> dict[str, dict[str, str]]:
    return {"off": {"url": f"rtsp://127.0.0.1:{free_port()}/a"}}


def journal_of(count: int, state_dir: Path) -> list[Message]:
    """Leaves so many messages in a new state directory, and returns them."""
    log = MessageLog("rig")
    messages = [log.record(Entry("fault", "gone", "no_video", cleared=True), "cleared") for _ in range(count)]
    state_dir.mkdir()
    Journal(state_dir).write(messages, {log.epoch: log.seq}, True, [])
    return messages
