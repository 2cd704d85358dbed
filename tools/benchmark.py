"""Measure the bundled methods beside pymatting, and print the tables of docs/benchmarks.md.

    python tools/benchmark.py --dataset=ALPHAMATTING --tables=accuracy,warm,command

Needs the `dev` extra. `composites` also needs --foregrounds and --backgrounds that the refiner
was not trained on. Run it on an idle machine.
"""

import contextlib
import io
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pymatting
from absl import app, flags
from cases import resaved_as_jpeg
from measure import measure_process

from deeplab_matting import load_matter
from deeplab_matting.data.synthesis.subjects import generate_subject
from deeplab_matting.evaluation import entrants, markdown, scoring
from deeplab_matting.evaluation.datasets import Case, open_dataset
from deeplab_matting.evaluation.entrants import Entrant, Prediction
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.files import list_images
from deeplab_matting.imaging.photo import quantize, read_photo, to_float
from deeplab_matting.imaging.resizing import cover, resize, scaled_shape
from deeplab_matting.imaging.trimap import UNKNOWN, trimap_around
from deeplab_matting.imaging.writing import write_image
from deeplab_matting.methods.table import METHODS

DATASET = flags.DEFINE_string("dataset", None, "The alphamatting.com training set.", required=True)
FOREGROUNDS = flags.DEFINE_string("foregrounds", None, "RGBA cut-outs, for `composites`.")
BACKGROUNDS = flags.DEFINE_string("backgrounds", None, "Photos, for `composites` and `detail`.")
TABLES = flags.DEFINE_list(
    "tables", "accuracy,masks,warm,command", "Also: composites, detail, small, large, batch."
)
PHOTOS = flags.DEFINE_integer("photos", 1000, "How many photos `batch` makes.")

OURS = [sys.executable, "-m", "deeplab_matting", "cutout"]
PYMATTING = [sys.executable, "-c", "import sys, pymatting; pymatting.cutout(*sys.argv[1:])"]
PYMATTING_LOOP = """
import sys, pathlib, concurrent.futures as futures
folder = pathlib.Path(sys.argv[1])
def cut_out(photo):
    import pymatting  # after the fork, which its OpenMP threads would not survive
    name = photo.stem + ".png"
    pymatting.cutout(str(photo), str(folder / "trimap" / name), str(folder / ("theirs" + name)))
with futures.ProcessPoolExecutor() as pool:
    list(pool.map(cut_out, sorted((folder / "image").iterdir())))
"""


def peer(method: str) -> Entrant:
    def predict(case: Case) -> Prediction:
        image, trimap = case.photo.rgb / 255, case.trimap / 255
        with contextlib.redirect_stdout(io.StringIO()):
            alpha = getattr(pymatting, f"estimate_alpha_{method}")(image, trimap)
        return Prediction(quantize(alpha), quantize(pymatting.estimate_foreground_ml(image, alpha)))

    return predict


def ours(*methods: str) -> dict[str, Entrant]:
    return {name: entrants.from_matter(load_matter(name)) for name in methods or METHODS}


def benchmark_cases(trimap_set: str = "Trimap1") -> list[Case]:
    return [load() for load in open_dataset(DATASET.value, trimap_set).cases.values()]


def mean_errors(entrant: Entrant, cases: list[Case], *keys: str) -> list[float]:
    mean = scoring.mean_scores([scoring.score(case, entrant(case)) for case in cases])
    return [mean[key] for key in keys]


def accuracy(_: Path) -> str:
    first, second = benchmark_cases(), benchmark_cases("Trimap2")
    peers = {"closed-form": "cf", "KNN": "knn", "shared sampling": "sm"}
    rows: list[list[markdown.Cell]] = [
        [
            name,
            *mean_errors(entrant, first, "sad", "mse", "grad", "conn"),
            *mean_errors(entrant, second, "sad"),
            *mean_errors(entrant, list(map(resaved_as_jpeg, first)), "sad"),
        ]
        for name, entrant in (
            ours() | {f"pymatting {k}": peer(v) for k, v in peers.items()}
        ).items()
    ]
    return markdown.table(
        ["Method", "SAD", "MSE", "Grad", "Conn", "SAD, Trimap2", "SAD, JPEG 75"], rows
    )


def masks(_: Path) -> str:
    matter, errors = load_matter(), []
    for case in benchmark_cases():
        assert case.alpha is not None
        small = (
            resize(case.alpha, scaled_shape(case.alpha.shape, 320 / max(case.alpha.shape))) > 127
        )
        mattes = (
            cv2.resize(
                small.view(np.uint8), case.alpha.shape[::-1], interpolation=cv2.INTER_NEAREST
            ),
            resize(small.astype(np.float32), case.alpha.shape),
            matter(case.photo, mask=small, linear_light=True).alpha,
        )
        errors.append([np.abs(matte - case.alpha / 255).sum() / 1000 for matte in mattes])
    header = ["The mask, enlarged by repeating pixels", "Enlarged smoothly", "With --mask"]
    return markdown.table(header, [np.mean(errors, axis=0).tolist()])


def composited(
    colours: np.ndarray, alpha: np.ndarray, background: Path, gamma: float, radius: int
) -> Case:
    behind = cover(to_float(read_photo(background).rgb), alpha.shape)
    image = quantize(composite(colours**gamma, alpha, behind**gamma) ** (1 / gamma))
    truth = quantize(alpha)
    trimap = trimap_around(truth / 255, radius)
    return Case("", read_photo(image), trimap, truth, quantize(colours), linear_light=gamma > 1)


def composite_table(
    subjects: list[tuple[np.ndarray, np.ndarray]], radius: int, methods: dict[str, Entrant]
) -> str:
    """Each subject is composited as a lens does it, and as an editor does."""
    columns = []
    for gamma in (2.2, 1.0):
        backgrounds = itertools.cycle(list_images(BACKGROUNDS.value))
        cases = [composited(*subject, next(backgrounds), gamma, radius) for subject in subjects]
        columns.append([case for case in cases if len(np.unique(case.trimap)) == 3])
    rows: list[list[markdown.Cell]] = [
        [
            name,
            *(x for cases in columns for x in mean_errors(entrant, cases, "sad", "foreground_sad")),
        ]
        for name, entrant in methods.items()
    ]
    header = [
        f"{error}, {mix}"
        for mix in ("linear light", "stored values")
        for error in ("SAD", "Foreground SAD")
    ]
    return markdown.table([f"Method ({len(columns[0])} subjects)", *header], rows)


def composites(_: Path) -> str:
    subjects = []
    for cutout in map(read_photo, list_images(FOREGROUNDS.value)):
        assert cutout.opacity is not None
        rgba = to_float(
            np.pad(np.dstack([cutout.rgb, cutout.opacity]), [(24, 24), (24, 24), (0, 0)])
        )
        subjects.append((rgba[..., :3].copy(), rgba[..., 3].copy()))
    return composite_table(subjects, 8, ours("refined", "sparse") | {"pymatting": peer("cf")})


def detail(_: Path) -> str:
    """4 MP subjects with strands a pixel wide, under a band that is hundreds of pixels wide."""
    kinds = ("hair", "fur", "leaves")
    subjects = [
        generate_subject(np.random.default_rng(1000 + k), 2000, kind=kind)
        for k, kind in enumerate(kinds)
    ]
    return composite_table(subjects, 80, ours("refined", "sparse"))


def warm(_: Path) -> str:
    cases, methods = benchmark_cases(), {"pymatting": peer("cf")} | ours()
    seconds, differences = dict.fromkeys(methods, 0.0), []
    for entrant in methods.values():
        entrant(cases[0])
    for case in cases:
        alphas = {}
        for name, entrant in methods.items():
            start = time.perf_counter()
            alphas[name] = entrant(case).alpha
            seconds[name] += (time.perf_counter() - start) / len(cases)
        differences.append(
            cv2.absdiff(alphas["closed_form"], alphas["pymatting"])[case.trimap == UNKNOWN].mean()
        )
    rows: list[list[markdown.Cell]] = [
        [name, value, seconds["pymatting"] / value] for name, value in seconds.items()
    ]
    note = f"closed_form differs from pymatting by {np.mean(differences):.3f} of an 8-bit level."
    return f"{markdown.table(['Method', 'Seconds a photo', 'Times faster'], rows)}\n\n{note}"


def small(_: Path) -> str:
    methods = {"pymatting": peer("cf")} | ours()
    rows: list[list[markdown.Cell]] = []
    for scale in (0.16, 0.32, 0.5):
        cases = [scaled(case, scale) for case in benchmark_cases()]
        seconds = []
        for entrant in methods.values():
            entrant(cases[0])
            start = time.perf_counter()
            list(map(entrant, 2 * cases))
            seconds.append(time.perf_counter() - start)
        milliseconds = 1000 * seconds[0] / (2 * len(cases))
        rows.append([f"{scale * 800:.0f} px", milliseconds, *(seconds[0] / x for x in seconds[1:])])
    header = ["Longest side", "pymatting's ms", *(f"{name}, times faster" for name in METHODS)]
    return markdown.table(header, rows)


def scaled(case: Case, scale: float) -> Case:
    shape = scaled_shape(case.trimap.shape, scale)
    method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    rgb = cv2.resize(case.photo.rgb, shape[::-1], interpolation=method)
    trimap = cv2.resize(case.trimap, shape[::-1], interpolation=cv2.INTER_NEAREST)
    return Case(case.name, read_photo(rgb), trimap)


def run_both(
    folder: Path, factor: float, with_peer: bool = True, **environment: str
) -> list[markdown.Cell]:
    """Whole processes on GT03, enlarged by `factor`."""
    case = scaled(open_dataset(DATASET.value).cases["GT03"](), factor)
    image, trimap, output = (str(folder / name) for name in ("a.png", "t.png", "out.png"))
    write_image(image, case.photo.rgb)
    write_image(trimap, case.trimap)
    own = measure_process(
        [*OURS, f"--image={image}", f"--trimap={trimap}", f"--output={output}"], environment
    )
    if not with_peer:
        return [*own, None, None, None]
    theirs = measure_process([*PYMATTING, image, trimap, output], environment)
    return [*own, *theirs, theirs.seconds / own.seconds]


PROCESS_HEADER = [
    "Job",
    "Our seconds",
    "Our GB",
    "pymatting's seconds",
    "pymatting's GB",
    "Times faster",
]


def command(folder: Path) -> str:
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    jobs = ("first run after installing", "0.5 MP")
    return markdown.table(
        PROCESS_HEADER, [[job, *run_both(folder, 1, True, **cache)] for job in jobs]
    )


def large(folder: Path) -> str:
    jobs = {"2 MP": 2, "8 MP": 4, "24 MP": 6.85}
    rows = [[job, *run_both(folder, factor, job == "8 MP")] for job, factor in jobs.items()]
    return markdown.table(PROCESS_HEADER, rows)


def batch(folder: Path) -> str:
    """JPEGs from 0.3 to 1.2 times the benchmark photos' sides. pymatting gets the first tenth."""
    cases, rng = benchmark_cases(), np.random.default_rng(0)
    counts = {"tenth": PHOTOS.value // 10, "all": PHOTOS.value}
    for number in range(PHOTOS.value):
        case = scaled(cases[number % len(cases)], 0.3 * 4 ** rng.random())
        for name in (name for name, count in counts.items() if number < count):
            write_image(folder / name / "image" / f"{number}.jpg", case.photo.rgb)
            write_image(folder / name / "trimap" / f"{number}.png", case.trimap)
    jobs = [
        (
            "pymatting, a process a core",
            counts["tenth"],
            [sys.executable, "-c", PYMATTING_LOOP, str(folder / "tenth")],
        )
    ]
    for name, count in counts.items():
        paths = [f"--{flag}={folder / name / flag}" for flag in ("image", "trimap", "output")]
        jobs.append(("cutout", count, [*OURS, *paths]))
    usages = [(name, count, measure_process(arguments)) for name, count, arguments in jobs]
    rows: list[list[markdown.Cell]] = [
        [name, count, count / usage.seconds, usage.gigabytes] for name, count, usage in usages
    ]
    return markdown.table(["Job", "Photos", "Photos a second", "GB, largest process"], rows)


def main(_: list[str]) -> None:
    tables: list[Callable[[Path], str]] = [
        accuracy,
        masks,
        composites,
        detail,
        warm,
        small,
        command,
        large,
        batch,
    ]
    by_name = {table.__name__: table for table in tables}
    if unknown := set(TABLES.value) - set(by_name):
        raise app.UsageError(f"Unknown table {unknown.pop()}; choose from {', '.join(by_name)}.")
    print(f"{os.cpu_count()} cores, pymatting {pymatting.__version__}")
    for name in TABLES.value:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n## {name}\n\n{by_name[name](Path(folder))}", flush=True)


if __name__ == "__main__":
    app.run(main)
