"""Measure `serve`: throughput beside a folder job, memory over many sizes, and the page's delays.

    python tools/benchmark_service.py --dataset=ALPHAMATTING --tables=throughput,memory,page

Needs the `dev` extra and Linux; `page` also needs chromium and the segmenters. Run it on an idle
machine. The clients and the browser share its cores with the server.
"""

import collections
import contextlib
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import requests
from absl import app, flags
from measure import measure_process

from deeplab_matting.evaluation import markdown
from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.guides.regions import bounds
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.imaging.resizing import cover, scaled_shape
from deeplab_matting.imaging.sample import DEMO_PHOTO
from deeplab_matting.imaging.writing import write_image

DATASET = flags.DEFINE_string("dataset", None, "Photos with trimaps.", required=True)
TABLES = flags.DEFINE_list("tables", "throughput,memory,page", "Which to measure.")
CLIENTS = flags.DEFINE_integer("clients", 24, "How many send at once.", 1)
PHOTOS = flags.DEFINE_integer("photos", 240, "For `throughput`, each of 0.5 MP.", 1)
MIXED = flags.DEFINE_integer("mixed_photos", 2000, "For `memory`, each of a size of its own.", 5)
SIZES = flags.DEFINE_list("megapixels", "0.03,1", "For `memory`: the least and the most.")
BOXES = flags.DEFINE_integer("box_every", 20, "For `memory`: one in so many has a box; 0 is none.")
ROUNDS = flags.DEFINE_integer("rounds", 5, "For `page`: how often each correction is made.", 1)

COMMAND = [sys.executable, "-m", "deeplab_matting"]


class Server(NamedTuple):
    url: str
    pid: int

    def gigabytes(self, kind: str) -> float:
        """VmRSS is the memory now, and VmHWM its peak."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) * 1024 / 1e9


@contextlib.contextmanager
def served() -> Iterator[Server]:
    """A new `serve` process on a free loopback port, which is stopped afterwards."""
    command = [*COMMAND, "serve", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(re.findall(r"http://[\d.:]+", process.stdout.readline())[0], process.pid)
        finally:
            process.terminate()


def write_cases(folder: Path, megapixels: list[float]) -> None:
    """image/N.jpg and trimap/N.png: the data set's photos in turn, scaled."""
    loaders = list(open_dataset(DATASET.value).cases.values())[: len(megapixels)]
    cases = [load() for load in loaders]
    for number, size in enumerate(megapixels):
        case = cases[number % len(cases)]
        shape = scaled_shape(case.trimap.shape, math.sqrt(size * 1e6 / case.trimap.size))
        trimap = cv2.resize(case.trimap, shape[::-1], interpolation=cv2.INTER_NEAREST)
        write_image(folder / "image" / f"{number}.jpg", cover(case.photo.rgb, shape))
        write_image(folder / "trimap" / f"{number}.png", trimap)


def send_all(server: Server, folder: Path, numbers: range, box_every: int = 0) -> Iterator[float]:
    """Each request's seconds, in order. Any refusal ends the benchmark."""

    def send(number: int) -> float:
        trimap, texts = folder / "trimap" / f"{number}.png", {}
        files = {"image": (folder / "image" / f"{number}.jpg").read_bytes()}
        if box_every and number % box_every == 0:
            texts["box"] = ",".join(map(str, bounds(read_photo(trimap).rgb[..., 0] > 0)))
        else:
            files["trimap"] = trimap.read_bytes()
        start = time.perf_counter()
        reply = requests.post(f"{server.url}/v1/cutout", texts, files=files)
        if not reply.ok:
            raise SystemExit(f"Photo {number}: {reply.status_code} {reply.text}")
        return time.perf_counter() - start

    with ThreadPoolExecutor(CLIENTS.value) as pool:
        yield from pool.map(send, numbers)


def throughput(folder: Path) -> str:
    """Both from the start of their process, with the kernels compiled."""
    count = PHOTOS.value
    write_cases(folder, [0.5] * count)
    with served() as server:
        list(send_all(server, folder, range(1)))
    paths = [f"--{flag}={folder / flag}" for flag in ("image", "trimap", "output")]
    job = measure_process([*COMMAND, "cutout", *paths])
    start = time.perf_counter()
    with served() as server:
        waits = list(send_all(server, folder, range(count)))
        seconds, peak = time.perf_counter() - start, server.gigabytes("VmHWM")
    name = f"serve, {CLIENTS.value} clients"
    return markdown.table(
        ["Job", "Photos a second", "Of the folder job's", "Peak GB", "Median wait, seconds"],
        [
            [f"cutout, a folder of {count}", count / job.seconds, 1.0, job.gigabytes, None],
            [name, count / seconds, job.seconds / seconds, peak, statistics.median(waits)],
        ],
    )


def memory(folder: Path) -> str:
    """The server's memory after each reply, by fifths of the run."""
    count, (least, most) = MIXED.value, map(float, SIZES.value)
    write_cases(folder, list(least * (most / least) ** np.random.default_rng(0).random(count)))
    with served() as server:
        replies = send_all(server, folder, range(count), BOXES.value)
        samples = [(server.gigabytes("VmRSS"), server.gigabytes("VmHWM")) for _ in replies]
        time.sleep(12)
        rested = server.gigabytes("VmRSS")
    rows: list[list[markdown.Cell]] = [
        [f"{part[0] + 1} to {part[-1] + 1}", np.median(now), peak.max()]
        for part in np.array_split(np.arange(count), 5)
        for now, peak in [np.array(samples)[part].T]
    ]
    rows.append(["12 idle seconds later", rested, None])
    return markdown.table(["Photos", "Median GB", "Peak GB so far"], rows)


def page(folder: Path) -> str:
    """From letting go of the mouse to the new result, on the demo photo enlarged to 12 MP."""
    from playwright.sync_api import sync_playwright

    photo, seconds = folder / "photo.jpg", collections.defaultdict(list)
    write_image(photo, cover(read_photo(DEMO_PHOTO).rgb, (3464, 3464)))
    corrections = {  # in shares of the photo's sides
        "Box": [(0.03, 0.02), (0.75, 0.99)],
        "Keep click": [(0.75, 0.85)],
        "Drop click": [(0.42, 0.62)],
        "Keep brush": [(0.86, 0.1), (0.86, 0.5)],
        "Remove brush": [(0.1, 0.7), (0.1, 0.9)],
        "Soft edge brush": [(0.33, 0.1), (0.45, 0.03), (0.57, 0.1)],
    }
    with served() as server, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(server.url)

        def timed(name: str, action: Callable[[], object]) -> None:
            start = time.perf_counter()
            action()
            tab.evaluate("""async () => {
                while (stage.getAttribute("aria-busy") !== "false")
                    await new Promise((resolve) => setTimeout(resolve, 10));
            }""")
            seconds[name].append(time.perf_counter() - start)
            if tab.is_visible("#problem") or not tab.is_visible("#result"):
                raise SystemExit(f"{name} failed: {tab.inner_text('#messages')}")

        timed("Opening the first photo", lambda: tab.set_input_files("#photo-file", photo))
        sheet = tab.locator("#background").bounding_box()
        assert sheet
        for turn in range(ROUNDS.value):
            if turn:
                timed("Clearing the marks", lambda: tab.click("#clear"))
            for tool, points in corrections.items():
                tab.get_by_role("radio", name=tool, exact=True).check()
                # Shifted, so that no answer is remembered from the turn before.
                for number, (x, y) in enumerate(points):
                    across = sheet["x"] + x * sheet["width"] + 2 * turn
                    tab.mouse.move(across, sheet["y"] + y * sheet["height"])
                    if not number:
                        tab.mouse.down()
                timed(tool, tab.mouse.up)
        timed("Download, 12 MP", lambda: tab.click("#download"))
    rows: list[list[markdown.Cell]] = [
        [name, len(times), statistics.median(times), max(times)] for name, times in seconds.items()
    ]
    return markdown.table(["Step", "Times", "Median seconds", "Worst"], rows)


def main(_: list[str]) -> None:
    tables = {table.__name__: table for table in (throughput, memory, page)}
    if unknown := set(TABLES.value) - set(tables):
        raise app.UsageError(f"Unknown table {unknown.pop()}; choose from {', '.join(tables)}.")
    for name in TABLES.value:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{name}\n\n{tables[name](Path(folder))}", flush=True)


if __name__ == "__main__":
    app.run(main)
