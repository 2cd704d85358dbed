"""Cut out a folder or a bucket of photos with Apache Beam, and list the failures.

    python tools/beam_cutout.py --image=photos --mask=masks --output=cutouts --size=1000x1000

`photos/x/a.jpg` pairs with `masks/x/a.png` and gives `cutouts/x/a.jpg.png`. Each failure is a line
of JSON in `cutouts/failures-<time>.jsonl`. It takes the options of `cutout`, and passes other
flags, such as --runner, to Beam. Workers need this package, and any --model at the same path.
"""

import json
import posixpath
import sys
import time
from collections.abc import Iterator

import apache_beam as beam
from absl import flags
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from deeplab_matting import InputError, Matter
from deeplab_matting.batch.options import GUIDES, Loading, Options
from deeplab_matting.cli import shared_flags
from deeplab_matting.imaging import ownership
from deeplab_matting.imaging.background import read_background
from deeplab_matting.imaging.files import IMAGE_SUFFIXES, real_path, write_atomically
from deeplab_matting.imaging.sources import NamedFile


class CutOut(beam.DoFn):
    """Takes a photo's path below `images`. Yields a line of JSON if it fails."""

    def __init__(
        self,
        matter: Matter,
        options: Options,
        images: str,
        guides: dict[str, str],
        output: str,
        format: str,
        permission: ownership.Permission,
    ) -> None:
        self._matter, self._options, self._permission = matter, options, permission
        self._images, self._guides, self._output, self._format = images, guides, output, format

    def process(self, name: str) -> Iterator[str]:
        try:
            self._cut_out(name)
        except Exception as error:  # one photo must not end a job of thousands
            yield json.dumps({"photo": name, "error": str(error) or type(error).__name__})

    def _cut_out(self, name: str) -> None:
        target = f"{self._output}/{name}.{self._format}"
        guide_name = f"{posixpath.splitext(name)[0]}.png"
        guides = {kind: _read(f"{folder}/{guide_name}") for kind, folder in self._guides.items()}
        result = self._options.cut_out(self._matter, _read(f"{self._images}/{name}"), guides)
        content = self._options.encode(result, "cutout", target, ownership.blank_seal())
        if FileSystems.exists(target):
            with FileSystems.open(target) as file:
                self._permission.check(target, ownership.origin_by_seal(file.read()))
        if "://" in target:  # an object appears whole or not at all
            with FileSystems.create(target) as file:
                file.write(ownership.sealed(content))
        else:
            write_atomically(target, ownership.sealed(content))


def _read(path: str) -> NamedFile:
    with FileSystems.open(path) as file:
        return NamedFile(file.read(), path)


def list_photos(folder: str) -> list[str]:
    """Paths below `folder`, which may be a bucket's, without hidden files."""
    paths = [file.path for file in FileSystems.match([f"{folder}/**"])[0].metadata_list]
    names = [path.removeprefix(f"{folder}/") for path in paths]
    visible = [name for name in names if "/." not in f"/{name}"]
    return [name for name in visible if posixpath.splitext(name)[1].lower() in IMAGE_SUFFIXES]


def main(arguments: list[str]) -> int:
    """The exit status, which is 1 if any photo failed."""
    values = flags.FlagValues()
    for name in ("image", "output", *GUIDES):
        flags.DEFINE_string(name, "", "A folder, or a bucket's path.", values)
    flags.DEFINE_string("format", "png", "png, tif, webp or jpg.", values)
    shared_flags.define_settings(values, Options)
    shared_flags.define_settings(values, Loading)
    shared_flags.define_overwrite(values)
    if "--help" in arguments:
        print(__doc__, values.get_help(include_special_flags=False), sep="\n")
        return 0
    for_beam = values(arguments, known_only=True)[1:]
    pipeline_options = PipelineOptions(for_beam)
    FileSystems.set_options(pipeline_options)

    images, output = values.image.rstrip("/"), values.output.rstrip("/")
    guides = {kind: values[kind].value.rstrip("/") for kind in GUIDES if values[kind].value}
    background = read_background(values.background) if values.background else None
    options = shared_flags.read_settings(values, Options, background=background)
    options.check_guides(guides)
    options.check_outputs({"cutout": f"*.{values.format}"})
    inputs = [images, *guides.values()]
    if not (images and output) or any(
        real_path(output).is_relative_to(real_path(f)) for f in inputs
    ):
        raise InputError("Give --image, and an --output that is outside the input folders.")
    photos = list_photos(images)
    if not photos:
        raise InputError(f"{images} holds no photos; check --image.")
    matter = shared_flags.read_settings(values, Loading).load()
    permission = ownership.Permission(
        values.overwrite, [*inputs, *filter(None, [values.background])]
    )
    cut_out = CutOut(matter, options, images, guides, output, values.format, permission)

    failures = f"{output}/failures-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}.jsonl"
    with beam.Pipeline(options=pipeline_options) as pipeline:
        lines = pipeline | beam.Create(photos) | beam.ParDo(cut_out)
        _ = lines | beam.io.WriteToText(failures, shard_name_template="")
    with FileSystems.open(failures) as file:
        failed = file.read().count(b"\n")
    print(f"{len(photos) - failed} cut out, {failed} failed; see {failures}.")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv))
    except (InputError, flags.Error) as error:
        sys.exit(f"error: {error}")
