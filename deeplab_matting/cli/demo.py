"""Cut out a bundled photo, with no download."""

from pathlib import Path

from absl import flags

from deeplab_matting.cli import process


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output_dir", "demo_output", "Where the pictures go.", values)


def run(values: flags.FlagValues) -> None:
    import numpy as np

    from deeplab_matting.imaging.photo import quantize, read_photo
    from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP
    from deeplab_matting.imaging.writing import output_format, write_image
    from deeplab_matting.matter import cutout

    process.import_numba_alone()
    folder = Path(values.output_dir)
    output_format(folder / "cutout.png", channels=4)
    photo = read_photo(DEMO_PHOTO)
    matte = cutout(photo, DEMO_TRIMAP)
    write_image(folder / "photo.png", photo.rgb)
    matte.save_trimap(folder / "trimap.png")
    matte.save_alpha(folder / "alpha.png")
    matte.save(folder / "cutout.png")
    panels = [photo.rgb, np.dstack([matte.trimap] * 3), quantize(matte.composite("#2f80b7"))]
    write_image(folder / "before_after.jpg", np.hstack(panels))
    print(f"Wrote {folder / 'cutout.png'}; before_after.jpg beside it shows what was done.")
