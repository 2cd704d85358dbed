"""From folders of foregrounds and backgrounds to training records."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from deeplab_matting.data import records
from deeplab_matting.data.mining import mine_patches
from deeplab_matting.data.scenes import make_scenes
from deeplab_matting.data.sources import Source, find_sources, generated_sources
from deeplab_matting.data.synthesis.subjects import generate_background
from deeplab_matting.data.views import ViewMaker
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import list_images
from deeplab_matting.imaging.hint_layout import HINTS_VERSION
from deeplab_matting.imaging.ownership import Permission
from deeplab_matting.imaging.photo import quantize, read_photo, to_float, to_uint8
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.threads import map_ahead

Example = tuple[str, str, bytes]  # kind, name, data
Step = Callable[[np.random.Generator], list[Example]]

_GENERATED_BACKGROUNDS = 200
_SCENES_IF_GENERATED = 3  # at most: a new subject costs little more than a scene


@dataclasses.dataclass(frozen=True)
class PrepareOptions:
    """The flags of `prepare`; see docs/training.md."""

    foregrounds: str | None = None
    backgrounds: str | None = None  # generated if absent
    synthetic: int = 0  # how many foregrounds to generate
    scenes: int = 0  # if positive, write this many refiner scenes a foreground in place of patches
    views: int = 0  # likewise, for the subject head
    weights_dir: str | None = None  # the segmenters' folder, which views need
    patch_size: int = 600
    scene_size: int = 256
    validation_share: float = 0.02
    shards: int = 16
    seed: int = 0
    labels: str | None = None  # what the values mean in alphas that are label images
    overwrite: bool = False


class Preparation:
    """Iterate to do the work: each step yields None, or the error of a file that was left out."""

    def __init__(self, options: PrepareOptions, output_dir: str) -> None:
        if records.has_records(output_dir):
            raise InputError(f"{output_dir} already holds records; choose another --output_dir.")
        if options.views and options.scenes:
            raise InputError("--views and --scenes are for different models; give one of them.")
        self._options, self._output_dir = options, output_dir
        self._backgrounds = list_images(options.backgrounds) if options.backgrounds else []
        if options.backgrounds and not self._backgrounds:
            raise InputError(f"{options.backgrounds} holds no images; check --backgrounds.")
        self._unreadable: set[Path] = set()
        photos = self._random_background if self._backgrounds else None
        sources = find_sources(options.foregrounds, options.labels) if options.foregrounds else []
        sources += generated_sources(options.synthetic, options.patch_size, photos)
        if not sources:
            raise InputError("There is nothing to prepare; give --foregrounds or --synthetic.")

        self._steps: list[Step] = [
            functools.partial(self._file_background, path) for path in self._backgrounds
        ]
        self._views = ViewMaker(options.weights_dir, photos) if options.views else None
        self._kind = "views" if options.views else "scenes" if options.scenes else "patches"
        if not self._backgrounds and self._kind == "patches":
            count = min(_GENERATED_BACKGROUNDS, 4 * len(sources))
            self._steps += [self._generated_background] * count
        held_out = int(options.validation_share * len(sources))
        for rank, index in enumerate(np.random.default_rng(options.seed).permutation(len(sources))):
            split = "validation_" if rank < held_out else ""
            self._steps.append(functools.partial(self._foreground, sources[index], split))
        self.index = records.Index(
            options.patch_size, options.scene_size, options.shards, hints=HINTS_VERSION
        )

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[InputError | None]:
        writer = records.RecordWriter(
            self._output_dir, self.index, Permission(self._options.overwrite)
        )
        for result in map_ahead(self._run, range(len(self._steps))):
            if isinstance(result, InputError):
                yield result
                continue
            for example in result:
                writer.write(*example)
            yield None
        for kind in ["patches", "backgrounds"] if self._kind == "patches" else [self._kind]:
            if not self.index.counts.get(kind):
                raise InputError(f"No usable {kind} were found; see the messages above.")
        writer.finish()

    def _run(self, number: int) -> list[Example] | InputError:
        try:
            return self._steps[number](np.random.default_rng([self._options.seed, number]))
        except InputError as error:
            return error

    def _foreground(self, source: Source, split: str, rng: np.random.Generator) -> list[Example]:
        options, subject = self._options, source.load(rng)
        if self._views:  # an empty alpha is welcome here: it shows a photo with no subject
            views = self._views(rng, subject, options.views, plain=bool(split))
            return [(f"{split}views", source.name, view) for view in views]
        if subject.alpha.min() == subject.alpha.max():
            raise InputError(f"{source.name} has a constant alpha, so it was left out.")
        if options.scenes:
            most = _SCENES_IF_GENERATED if source.generated else options.scenes
            count = min(options.scenes, most)
            scenes = make_scenes(rng, subject, self._random_background, options.scene_size, count)
            return [(f"{split}scenes", source.name, scene.tobytes()) for scene in scenes]
        rgba = quantize(np.dstack([subject.filled_colours(), subject.alpha]))
        patches = [rgba] if source.generated else list(mine_patches(rgba, options.patch_size))
        if not patches:
            raise InputError(
                f"{source.name} has no window that is 10% unknown, so it was left out."
            )
        return [(f"{split}patches", source.name, _encode(".png", patch)) for patch in patches]

    def _file_background(self, path: Path, _: np.random.Generator) -> list[Example]:
        rgb = self._read_background(path)
        wanted = self._kind == "patches"
        return [("backgrounds", str(path), _encode(".jpg", rgb))] if wanted else []

    def _generated_background(self, rng: np.random.Generator) -> list[Example]:
        return [
            ("backgrounds", "generated", _encode(".jpg", quantize(self._random_background(rng))))
        ]

    def _random_background(self, rng: np.random.Generator) -> np.ndarray:
        if not self._backgrounds:
            return generate_background(rng, self._options.patch_size)
        while len(self._unreadable) < len(self._backgrounds):
            path = self._backgrounds[rng.integers(len(self._backgrounds))]
            try:
                return to_float(self._read_background(path))
            except InputError:  # its own step reports it
                self._unreadable.add(path)
        raise InputError(f"No image in {self._options.backgrounds} can be read.")

    def _read_background(self, path: Path) -> np.ndarray:
        rgb = to_uint8(read_photo(path, "background").rgb)
        scale = self._options.patch_size / min(rgb.shape[:2])
        return resize(rgb, scaled_shape(rgb.shape, scale)) if scale < 1 else rgb


def _encode(suffix: str, pixels: np.ndarray) -> bytes:
    swap = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    return cv2.imencode(suffix, cv2.cvtColor(pixels, swap))[1].tobytes()
