"""The fault campaign: kill -9, reconnects and a soak, run side by side on simulated 640x360 cameras.

python -m benchmarks.faults [--kills 100] [--reconnects 1000] [--minutes 30]
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from benchmarks.campaign.kills import kill_at_random
from benchmarks.campaign.network import Endurance, reconnect_storm, soak


def _rows(name: str, result: Endurance) -> list[tuple[str, str]]:
    early, late = result.early, result.late
    delays = f"{min(result.delays_s):.1f} to {max(result.delays_s):.1f} s" if result.delays_s else "none"
    return [
        (f"{name}: reconnects; faults raised", f"{result.reconnects}; {result.faults}"),
        (f"{name}: memory, second and last quarter", f"{early.megabytes:.0f} and {late.megabytes:.0f} MB"),
        (f"{name}: threads; descriptors", f"{early.threads} and {late.threads}; {early.files} and {late.files}"),
        (f"{name}: fires caught on the healthy camera", f"{len(result.delays_s)} of {result.fires}, after {delays}"),
        (f"{name}: false alarms, or faults of that camera; faults left", f"{result.wrong}; {result.left}"),
    ]


def main(kills: int = 100, reconnects: int = 1000, minutes: float = 30) -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        soaked = pool.submit(soak, Path(folder, "soak"), minutes * 60)
        stormed = reconnect_storm(Path(folder, "storm"), reconnects)
        killed = kill_at_random(Path(folder, "kills"), kills)
        rows = [
            (f"{kills} kills: messages; heard live", f"{killed.journalled}; {killed.published}"),
            (f"{kills} kills: of those heard, lost or changed", str(killed.lost)),
            (f"{kills} kills: epochs; breaks in `seq`", f"{killed.epochs}; {killed.breaks}"),
            (f"{kills} kills: the client got each once, in order", "yes" if killed.client_agrees else "NO"),
            (f"{kills} kills: alarms for one lasting fire", str(killed.alarms)),
            *_rows("reconnect storm", stormed),
            *_rows(f"{minutes:g} min soak", soaked.result()),
        ]
    print("| measure | result |\n| --- | --- |", *(f"| {measure} | {result} |" for measure, result in rows), sep="\n")


if __name__ == "__main__":
    typer.run(main)
