"""One photo's files in, its files out."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from deeplab_matting.batch.options import Options
from deeplab_matting.imaging.files import check_writable
from deeplab_matting.imaging.photo import Photo
from deeplab_matting.matter import Matter


@dataclasses.dataclass(frozen=True)
class Job:
    """The paths of one photo, its guides and what is to be made of them."""

    image: Path
    guides: dict[str, Path]  # by their names in GUIDES
    outputs: dict[str, Path]  # by their names in OUTPUTS

    @property
    def inputs(self) -> list[Path]:
        return [self.image, *self.guides.values()]

    def check_outputs(self, options: Options, shape: tuple[int, int] = (1, 1)) -> None:
        """Refuse outputs whose formats cannot hold a photo of `shape`, or its channels."""
        options.check_outputs({kind: str(path) for kind, path in self.outputs.items()}, shape)

    def render(
        self, matter: Matter, photo: Photo, options: Options, note: str = ""
    ) -> Iterator[tuple[Path, bytes]]:
        """Each output's path and content, with `note` as its comment."""
        for path in self.outputs.values():
            check_writable(path)
        result = options.cut_out(matter, photo, self.guides)
        for kind, path in self.outputs.items():
            yield path, options.encode(result, kind, str(path), note)
