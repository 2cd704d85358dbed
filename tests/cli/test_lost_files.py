"""In a folder, every command replaces only what it wrote and nobody has changed."""

import shutil

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.support import load, python, save


@pytest.fixture
def job(tmp_path, scene):
    for name in "ab":
        save(tmp_path / "photos" / f"{name}.png", scene.image)
        save(tmp_path / "trimaps" / f"{name}.png", scene.trimap)
    return {"image": tmp_path / "photos", "trimap": tmp_path / "trimaps", "output": tmp_path / "o"}


def retouch(path, comment=None):
    """Paint a pixel, as an editor that keeps the comment would."""
    with Image.open(path) as image:
        pixels, tags = np.array(image), PngImagePlugin.PngInfo()
        tags.add_text("Comment", image.info["Comment"] if comment is None else comment)
    pixels[0, 0] = 200
    return save(path, pixels, pnginfo=tags).read_bytes()


@pytest.mark.parametrize(
    ("comment", "words"),
    [(None, "changed since"), ("", "can tell we wrote"), ("deeplab-matting " + "a" * 32, "0.1")],
)
def test_a_retouched_output_is_kept_and_the_rest_is_done(command, job, tmp_path, comment, words):
    job["trimap_output"] = tmp_path / "used"
    command("cutout", **job)
    mine = retouch(tmp_path / "used" / "a.png", comment)
    for settings in ([], ["--crop"]):
        status, _, error = command("cutout", *settings, **job)
        assert status == 1 and error.count("\n") == 1 and words in error and "a.png" in error
        assert (tmp_path / "used" / "a.png").read_bytes() == mine
    assert all(load(job["output"] / f"{name}.png").shape[1] < 64 for name in "ab")
    (tmp_path / "used" / "other.png").write_bytes(mine)
    summary = "1 cut out, 1 up to date, 0 failed.\n"
    assert command("cutout", "--crop", "--overwrite", **job)[:2] == (0, summary)
    assert load(tmp_path / "used" / "a.png")[0, 0] == 0
    assert (tmp_path / "used" / "other.png").read_bytes() == mine


def test_a_file_saved_while_its_photo_is_being_cut_out_is_kept(command, job, monkeypatch):
    from deeplab_matting.matter import Matter

    def save_meanwhile(*arguments, original=Matter.__call__, **options):
        job["output"].mkdir(exist_ok=True)
        (job["output"] / "a.png").write_text("mine")
        return original(*arguments, **options)

    monkeypatch.setattr(Matter, "__call__", save_meanwhile)
    assert command("cutout", **job, workers=1)[0] == 1
    assert (job["output"] / "a.png").read_text() == "mine"


def test_photos_in_an_output_folder_survive_even_overwrite(command, job, scene, caplog):
    job["output"] = job["image"] / "summer"
    originals = [save(job["output"] / name, scene.image) for name in ("a.png", "z.png")]
    status, out, error = command("cutout", "--overwrite", **job)
    assert status == 1 and out.startswith("1 cut out") and "among the inputs" in error
    assert all(np.array_equal(load(path), scene.image) for path in originals)
    assert "z.png" in caplog.text


def test_a_guide_in_an_output_folder_survives_though_we_wrote_it(command, job, scene):
    job["trimap_output"] = job["trimap"] / "sub"
    command("cutout", **job)
    save(job["image"] / "sub" / "a.png", scene.image)
    before = (job["trimap"] / "sub" / "a.png").read_bytes()
    assert "also an input" in command("cutout", "--crop", "--overwrite", **job)[2]
    assert (job["trimap"] / "sub" / "a.png").read_bytes() == before


def test_a_copied_output_folder_is_still_ours(command, job, tmp_path):
    command("cutout", **job)
    job["output"] = shutil.copytree(job["output"], tmp_path / "copy")
    assert command("cutout", "--crop", **job)[:2] == (0, "2 cut out, 0 up to date, 0 failed.\n")


def test_no_file_is_left_out_without_a_word(job, scene):
    save(job["image"] / "c.gif", scene.image)
    save(job["trimap"] / "c.png", scene.trimap)
    (job["image"] / "d.CR3").write_text("raw")
    (job["image"] / "loop").symlink_to(".")
    result = python("-m", "deeplab_matting", "cutout", *(f"--{k}={v}" for k, v in job.items()))
    assert result.stdout.startswith("3 cut out") and result.returncode == 0
    assert result.stderr.startswith("notice: ") and "1 with .cr3" in result.stderr


@pytest.mark.parametrize(
    ("name", "flags", "file"),
    [
        ("demo", {}, "photo.png"),
        ("evaluate", {}, "metrics.json"),
        ("evaluate", {}, "report.html"),
        ("evaluate", {}, "report_files/0-trimap.png"),
        ("sensitivity", {"dilations": 2}, "sensitivity.json"),
        ("study", {"method": "sparse,closed_form"}, "study.html"),
    ],
)
def test_commands_replace_their_own_files_only(
    command, refused, dataset, tmp_path, name, flags, file
):
    path = tmp_path / "out" / file
    flags = flags | {"output_dir": tmp_path / "out"}
    flags |= {} if name == "demo" else {"dataset": dataset}
    path.parent.mkdir(parents=True)
    path.with_name("notes.txt").write_text("mine")
    path.write_text("mine")
    assert "--overwrite" in refused(name, **flags) and path.read_text() == "mine"
    assert command(name, "--overwrite", **flags)[0] == 0 and path.read_bytes() != b"mine"
    assert command(name, **flags)[0] == 0
    path.write_text("edited")
    assert "changed since" in refused(name, **flags) and path.read_text() == "edited"
    assert path.with_name("notes.txt").read_text() == "mine"


def test_noreport_removes_our_outdated_report_and_nobody_elses(command, dataset, tmp_path):
    flags = {"dataset": dataset, "output_dir": tmp_path / "out", "method": "closed_form"}
    command("evaluate", **flags)
    assert command("evaluate", "--noreport", **flags)[0] == 0
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["metrics.json"]
    (tmp_path / "out" / "report.html").write_text("mine")
    assert command("evaluate", "--noreport", "--overwrite", **flags)[0] == 0
    assert (tmp_path / "out" / "report.html").read_text() == "mine"
