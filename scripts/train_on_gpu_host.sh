#!/bin/sh
# One bounded spell of training on an offline host that has torch, timm and typer but not shipfire.
# docs/training.md says how to prepare the CARRY folder. Each call resumes the last one's run, if its
# folder is still there, and leaves weights and results in OUT.
#
#     scripts/train_on_gpu_host.sh CARRY OUT --recipe FILE [other options of `shipfire-train train`]
set -eu
carry=$1 out=$2
shift 2
work=${WORK:-runs/gpu-host}
if [ ! -e "$work/unpacked" ]; then
    mkdir -p "$work/data" "$work/site"
    tar -xzf "$carry/dataset.tar.gz" -C "$work/data"
    for wheel in "$carry"/*.whl; do python3 -m zipfile -e "$wheel" "$work/site"; done
    touch "$work/unpacked"
fi
PYTHONPATH="$work/site" python3 -m training train --data "$work/data" --out "$work/run" --pause-after-minutes 8 "$@"
mkdir -p "$out"
cp "$work"/run/weights/*.safetensors "$work/run/results.csv" "$out"
