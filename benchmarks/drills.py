"""How often a drill alarms when it is laid over real scenes without fire.

python -m benchmarks.drills DATA [--model FILE]
"""

from functools import partial
from pathlib import Path

import typer

from benchmarks.replay.studio import Shot, Studio
from monitor.boxes import KINDS, Kind
from monitor.config import Config
from monitor.confirm.tuning import Tuning
from monitor.engine.choose import load_engine
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.live.drill import Drill
from monitor.scan import looks
from monitor.video.source import local_source

_SECONDS = 30


def _alarms(engine: Engine, kind: Kind, video: Path) -> bool:
    drill = Drill(kind, engine.detect, engine.manifest.thresholds, Tuning(), now_s=0)
    seen = (each for look in looks(local_source(video), 1 / Config().watch_fps) for each in drill.judge(look))
    return any(finding.confirmed for observation in seen for finding in observation.findings)


def main(data: Path, model: Path = DEFAULT_MODEL, work: Path = Path("runs/footage")) -> None:
    """DATA holds clips/ with index.csv."""
    studio, engine = Studio(data, work), load_engine(model)
    names = [clip.path.stem for clip in studio.clips("none")]
    scenes = studio.make("drills", (Shot(name, "none", partial(studio.looped, name, _SECONDS)) for name in names))
    for kind in KINDS:
        failed = [scene.path.stem for scene in scenes if not _alarms(engine, kind, scene.path)]
        print(f"{kind}: alarmed on {len(scenes) - len(failed)} of {len(scenes)}; not on {failed}", flush=True)


if __name__ == "__main__":
    typer.run(main)
