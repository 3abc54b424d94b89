"""Dividing pictures into train, val and test so that nothing is on both sides."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augment.fingerprints import neighbours
from augment.folders import SPLITS, list_dataset
from augment.job import Job
from augment.limits import SHARES, SIMILARITY
from augment.output import check_new, new_dataset
from augment.records import sources_of
from augment.survey import Surveyed, survey
from monitor.errors import ShipfireError

log = logging.getLogger(__name__)
_NOTABLE_MISS = 0.05


def split(
    folders: Sequence[Path],
    out: Path,
    job: Job,
    shares: Sequence[float] = SHARES,
    seed: int = 0,
    similarity: float = SIMILARITY,
) -> dict[str, int]:
    """Copy the pictures into `out`; returns how many each split got."""
    if len(shares) != len(SPLITS) or not (all(share >= 0 for share in shares) and abs(sum(shares) - 100) < 0.5):
        raise ShipfireError("the shares of train, val and test are three percentages that add up to 100")
    check_new(out, folders)
    pictures = survey(folders, list_dataset, job)
    groups = _related(pictures, similarity)
    wanted = np.array(shares) / sum(shares)
    counts = dict.fromkeys(SPLITS, 0)
    with new_dataset(out) as writer:
        for group, index in zip(groups, _assign(groups, wanted, seed), strict=True):
            counts[SPLITS[index]] += len(group)
            for picture in group:
                picture.copy_to(writer, SPLITS[index])
    if np.abs(np.array(list(counts.values())) / len(pictures) - wanted).max() > _NOTABLE_MISS:
        log.warning(
            "the shares could not be met: copies and blends of one source stay together, which leaves only "
            "%d groups, the largest of %d pictures",
            len(groups),
            max(map(len, groups)),
        )
    return counts


def _subjects(picture: Surveyed) -> list[str]:
    """Fingerprints of what a picture shows. For a blend those are its sources, less the sea behind a ship.

    Every ship meets every sea, so counting the seas too would tie all blends into one group.
    """
    if not picture.record:
        return [picture.fingerprint]
    sources = sources_of(picture.record)
    has_ship = any(source.role == "ship" for source in sources)
    return [source.fingerprint for source in sources if not (has_ship and source.role == "background")]


def _related(pictures: Sequence[Surveyed], similarity: float) -> list[list[Surveyed]]:
    """Sets of pictures joined by any chain of similar subjects."""
    numbers: dict[str, int] = {}
    subjects = [[numbers.setdefault(subject, len(numbers)) for subject in _subjects(picture)] for picture in pictures]
    group_of = np.arange(len(numbers))

    def join(members: Sequence[int] | NDArray[np.intp]) -> None:
        joined = np.unique(group_of[members])
        if len(joined) > 1:
            group_of[np.isin(group_of, joined)] = joined[0]

    for members in subjects:
        join(members)
    for first, others, _ in neighbours(list(numbers), similarity):
        join(np.append(others, first))
    groups = defaultdict(list)
    for picture, members in zip(pictures, subjects, strict=True):
        groups[group_of[members[0]]].append(picture)
    return list(groups.values())


def _assign(groups: Sequence[Sequence[Surveyed]], wanted: NDArray[np.float64], seed: int) -> NDArray[np.intp]:
    """Largest group first, each to the split that most lacks its mix of fire, smoke, both and neither."""
    mixes = np.array(
        [np.bincount([sum(1 << kind for kind in p.kinds) for p in group], minlength=4) for group in groups]
    )
    sizes = mixes.sum(axis=1)
    rng = np.random.default_rng(seed)
    # Sizes are jittered so that the seed also reshuffles groups that are only about equal.
    order = np.argsort(-sizes * rng.uniform(1, 1.5, len(groups)))
    quota = np.outer(wanted, mixes.sum(axis=0))
    held = np.zeros_like(quota)
    chosen = np.zeros(len(groups), np.intp)
    open_splits = np.flatnonzero(wanted)
    for done, group in enumerate(order):
        empty = open_splits[held[open_splits].sum(axis=1) == 0]
        choices = empty if len(empty) >= len(groups) - done else open_splits
        fullness = ((held + mixes[group] / 2)[choices] / np.maximum(quota[choices], 1e-9)) @ mixes[group]
        chosen[group] = choices[fullness.argmin()]
        held[chosen[group]] += mixes[group]
    return chosen
