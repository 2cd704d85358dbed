"""The side-by-side preference test of Hou & Liu's section 4.4, and its Table 5."""

import base64
import collections
import hashlib
import json
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation.datasets import Dataset
from deeplab_matting.evaluation.entrants import Entrant
from deeplab_matting.evaluation.rendering import fit_page, render_page
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import quantize, to_float, to_uint8
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.imaging.writing import encode
from deeplab_matting.threads import map_ahead
from deeplab_matting.versioned import stored_fields

FORMAT_VERSION = 1


class Preference(NamedTuple):
    """A row of Table 5: how often the first method was preferred to the second."""

    ours: str
    other: str
    participants: int
    mean: float  # of each participant's share of trials that `ours` won
    deviation: float | None  # the sample's; one participant has none


class _Answers(NamedTuple):
    revision: int  # rises with each choice or correction; a file without one has no corrections
    share: float


def make_trials(dataset: Dataset, entrants: dict[str, Entrant]) -> Iterator[dict[str, Any]]:
    """The source and both results, on black or white, whichever shows the subject's edge better."""

    def trial(name: str) -> dict[str, Any]:
        case = dataset.cases[name]()
        cutouts = [to_float(entrant(case).rgba(case.photo)) for entrant in entrants.values()]
        edge = np.concatenate([cutout[case.trimap == UNKNOWN] for cutout in cutouts])
        is_dark = (edge[:, :3].mean(axis=1) - 0.5) @ edge[:, 3] < 0
        background = np.full(3, is_dark, np.float32)
        results = [
            quantize(composite(cutout[..., :3], cutout[..., 3], background)) for cutout in cutouts
        ]
        return {"source": _embed(to_uint8(case.photo.rgb)), "results": list(map(_embed, results))}

    return map_ahead(trial, dataset.cases)


def study_page(trials: list[dict[str, Any]], methods: list[str]) -> bytes:
    """HTML that needs no other file. A digest of its content keeps two studies' answers apart."""
    study = hashlib.sha256(json.dumps([methods, trials]).encode()).hexdigest()[:16]
    return render_page(
        "study.html", version=FORMAT_VERSION, study=study, methods=methods, trials=trials
    )


def tally(files: Iterable[Path]) -> list[Preference]:
    """One row for each pair of methods. A participant counts once, by their latest file."""
    groups: dict[tuple[str, str], dict[tuple[str, str], _Answers]] = collections.defaultdict(dict)
    for file in files:
        damaged = InputError(f"{file} is not a file of saved choices; move it away.")
        with stored_fields(file.read_bytes(), FORMAT_VERSION, file, damaged) as saved:
            ours, other = saved["methods"]
            preferred = [choice["preferred"] for choice in saved["choices"]]
            if not set(preferred) <= {0, 1}:
                raise damaged
            share = statistics.fmean(result == 0 for result in preferred)
            answers = _Answers(int(saved.get("revision", 0)), share)
            group, participant = groups[ours, other], (saved["study"], saved["participant"])
            group[participant] = max(answers, group.get(participant, answers))
    rows = []
    for pair, by_participant in sorted(groups.items()):
        shares = [answers.share for answers in by_participant.values()]
        deviation = statistics.stdev(shares) if len(shares) > 1 else None
        rows.append(Preference(*pair, len(shares), statistics.fmean(shares), deviation))
    return rows


def _embed(rgb: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode(fit_page(rgb), "JPEG")).decode()
