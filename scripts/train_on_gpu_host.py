"""One bounded spell of training on an offline host that has torch and timm but not shipfire's other needs.

CARRY holds dataset.tar.gz from `shipfire-train pack` and the wheels the host lacks (docs/training.md).
Each call resumes the last one's run, if --work is still there, and leaves weights and results in OUT.
"""

import argparse
import shutil
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.train_on_gpu_host", description=__doc__)
    parser.add_argument("carry", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--recipe", type=Path, required=True)
    parser.add_argument("--start-from", type=Path)
    parser.add_argument("--minutes", type=float, help="for the whole run")
    parser.add_argument("--pause-after-minutes", type=float, default=8)
    parser.add_argument("--work", type=Path, default=Path("runs/gpu-host"))
    options = parser.parse_args()

    unpacked, run_folder = options.work / "unpacked", options.work / "run"
    if not unpacked.exists():
        partial = unpacked.with_suffix(".partial")
        shutil.unpack_archive(options.carry / "dataset.tar.gz", partial / "data", filter="data")
        for wheel in options.carry.glob("*.whl"):
            shutil.unpack_archive(wheel, partial / "site", "zip")
        partial.rename(unpacked)
    sys.path.insert(0, str(unpacked.absolute() / "site"))

    from training.recipe import load_recipe
    from training.trainer import Run, train

    run = Run(unpacked / "data", run_folder, (), options.minutes, options.pause_after_minutes, options.start_from)
    progress = train(load_recipe(options.recipe), run)
    shutil.copytree(run_folder / "weights", options.out, dirs_exist_ok=True)
    shutil.copy(run_folder / "results.csv", options.out)
    print(f"{progress:.0%} done; the weights are in {options.out}")


if __name__ == "__main__":
    main()
