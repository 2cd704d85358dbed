import os
import subprocess
import sys
import time

import numpy as np
import pytest

from deeplab_matting.cli.main import COMMANDS
from tests.support import load, python, save


@pytest.fixture
def files(tmp_path, scene):
    return {
        "image": save(tmp_path / "a.jpg", scene.image),
        "trimap": save(tmp_path / "t.png", scene.trimap),
    }


def test_every_output(command, files, tmp_path, scene):
    outputs = {
        f"{kind}output": tmp_path / "new" / f"{kind}.png"
        for kind in ("alpha_", "foreground_", "trimap_")
    }
    assert command("cutout", "--crop", **files, **outputs, output=tmp_path / "out.png")[0] == 0
    rgba = load(tmp_path / "out.png")
    assert rgba.shape[1] < scene.image.shape[1]
    np.testing.assert_array_equal(rgba[..., 3], load(outputs["alpha_output"]))
    np.testing.assert_array_equal(rgba[..., :3], load(outputs["foreground_output"]))
    np.testing.assert_array_equal(load(outputs["trimap_output"]), scene.trimap)


def test_bad_command_lines_harm_nothing(refused, files, tmp_path):
    (tmp_path / "link.png").hardlink_to(files["trimap"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out = tmp_path / "out.png"
    for change, words in [
        ({"output": files["image"], "background": "red"}, "also an input"),
        ({"output": tmp_path / "link.png"}, "also an input"),
        ({"alpha_output": out}, "another output"),
        ({"output": tmp_path / "out.jpg"}, "transparency"),
        ({"output": files["image"] / "out.png"}, "not a writable folder"),
        ({"output": tmp_path}, "is a folder"),
        ({"image": files["trimap"], "trimap": files["image"]}, "looks like a photo"),
        ({"image": tmp_path / "absent.jpg"}, "absent.jpg"),
        ({"mask": files["trimap"]}, "do not go together"),
        ({"background": "not-a-colour"}, "neither a file nor a colour"),
        ({"method": "magic"}, "closed_form"),
        ({"model": tmp_path}, "not an exported model"),
        ({"colour": "red"}, "--help"),
    ]:
        assert words in refused("cutout", **{**files, "output": out, **change})
    assert "--image is required" in refused("cutout")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_real_process_prints_one_line_and_no_traceback(files, tmp_path):
    files["image"].write_bytes(files["image"].read_bytes()[:700])
    flags = [f"--{name}={path}" for name, path in files.items()]
    result = python("-m", "deeplab_matting", "cutout", *flags, f"--output={tmp_path / 'o.png'}")
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "a.jpg" in result.stderr


def test_help_and_the_demo_never_import_tensorflow(tmp_path):
    script = f"""
import sys
from deeplab_matting.cli.main import run
assert not any(run([name, "--help"]) for name in {list(COMMANDS)})
assert run(["demo"]) == 0
assert "tensorflow" not in sys.modules and "keras" not in sys.modules
"""
    result = python("-c", script, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    alpha = load(tmp_path / "demo_output" / "cutout.png")[..., 3]
    assert alpha[110, 225] == 255 and alpha[60, 340] == 0


@pytest.fixture
def folders(tmp_path, scene):
    for name in ("a.jpg", "a.PNG", "b.webp", "deep/é c.tif"):
        save(tmp_path / "photos" / name, scene.image)
    for name in ("a.png", "b_trimap.png", "deep/é c.bmp"):
        save(tmp_path / "trimaps" / name, scene.trimap)
    (tmp_path / "photos" / "._a.jpg").write_text("resource fork")
    (tmp_path / "photos" / "notes.txt").write_text("not a photo")
    return {
        "image": tmp_path / "photos",
        "trimap": tmp_path / "trimaps",
        "output": tmp_path / "out",
    }


def listing(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


EXPECTED = ["a.PNG.png", "a.jpg.png", "b.png", "deep/é c.png"]


def test_folders_pair_mirror_and_survive_bad_files(command, folders, scene):
    save(folders["image"] / "alone.jpg", scene.image)
    save(folders["trimap"] / "broken.png", scene.trimap)
    (folders["image"] / "broken.jpg").write_text("junk")
    status, out, error = command("cutout", **folders)
    assert status == 1 and "4 cut out, 0 up to date, 2 failed" in out
    assert "alone.jpg has no trimap" in error and "broken.jpg" in error
    assert listing(folders["output"]) == EXPECTED


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
def test_a_rerun_does_only_what_is_missing_or_out_of_date(command, folders, scene, suffix):
    def rerun(**more):
        return command("cutout", **folders, format=suffix, **{"background": "white", **more})[1]

    assert rerun().startswith("4 cut out")
    assert rerun().startswith("0 cut out")
    (folders["output"] / f"b.{suffix}").unlink()
    changed = save(folders["trimap"] / "deep" / "é c.bmp", scene.trimap[:, ::-1])
    os.utime(changed, (0, 0))
    assert rerun().startswith("2 cut out")
    assert rerun(background="red").startswith("4 cut out")


def test_a_killed_job_leaves_whole_files_and_a_rerun_finishes_it(command, tmp_path, scene):
    folders = {name: tmp_path / name for name in ("image", "trimap", "output")}
    for number in range(150):
        save(folders["image"] / f"{number}.png", scene.image)
        save(folders["trimap"] / f"{number}.png", scene.trimap)
    flags = [f"--{name}={folder}" for name, folder in folders.items()]
    with subprocess.Popen([sys.executable, "-m", "deeplab_matting", "cutout", *flags]) as job:
        while job.poll() is None and len(list(folders["output"].glob("*.png"))) < 5:
            time.sleep(0.005)
        job.kill()
    finished = [load(path) for path in folders["output"].glob("*.png")]
    assert 5 <= len(finished) < 150
    summary = f"{150 - len(finished)} cut out, {len(finished)} up to date, 0 failed.\n"
    assert command("cutout", **folders)[:2] == (0, summary)
    assert listing(folders["output"]) == listing(folders["image"])


def test_shards_split_the_job(command, folders):
    outputs = [command("cutout", **folders, num_shards=3, shard_index=k)[1] for k in range(3)]
    assert sum(int(out.split()[0]) for out in outputs) == 4
    assert all("0 up to date" in out for out in outputs)
    assert listing(folders["output"]) == EXPECTED


def test_outputs_inside_the_photo_folder_are_not_taken_for_photos(command, refused, folders):
    folders["output"] = folders["image"] / "cutouts"
    command("cutout", **folders)
    assert command("cutout", **folders)[:2] == (0, "0 cut out, 4 up to date, 0 failed.\n")
    assert "also an input" in refused("cutout", **{**folders, "output": folders["trimap"]})


def test_photos_and_trimaps_may_share_a_folder(command, tmp_path, scene):
    save(tmp_path / "in" / "x.jpg", scene.image)
    save(tmp_path / "in" / "x_trimap.png", scene.trimap)
    assert (
        command("cutout", image=tmp_path / "in", trimap=tmp_path / "in", output=tmp_path / "out")[0]
        == 0
    )
    assert listing(tmp_path / "out") == ["x.png"]
