"""Cut out a bundled photo, with no download."""

from absl import flags

from deeplab_matting.cli import process, shared_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output_dir", "demo_output", "Where the pictures go.", values)
    shared_flags.define_overwrite(values)


def run(values: flags.FlagValues) -> None:
    import numpy as np

    from deeplab_matting.imaging.ownership import Permission
    from deeplab_matting.imaging.photo import quantize, read_photo
    from deeplab_matting.imaging.result_folder import ResultFolder
    from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP
    from deeplab_matting.imaging.writing import write_image
    from deeplab_matting.matter import cutout

    process.import_numba_alone()
    folder = ResultFolder(values.output_dir, "demo", Permission(values.overwrite))
    folder.check("photo.png", "trimap.png", "alpha.png", "cutout.png", "before_after.jpg")
    photo = read_photo(DEMO_PHOTO)
    matte = cutout(photo, DEMO_TRIMAP)
    panels = [photo.rgb, np.dstack([matte.trimap] * 3), quantize(matte.composite("#2f80b7"))]
    with folder.draft() as draft:
        write_image(draft / "photo.png", photo.rgb)
        matte.save_trimap(draft / "trimap.png")
        matte.save_alpha(draft / "alpha.png")
        matte.save(draft / "cutout.png")
        write_image(draft / "before_after.jpg", np.hstack(panels))
    print(f"Wrote {folder.path / 'cutout.png'}; before_after.jpg beside it shows what was done.")
