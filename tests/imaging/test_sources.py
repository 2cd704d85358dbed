import io
import os
import pickle
import tempfile
import types

import numpy as np
import pytest

from deeplab_matting import InputError, NamedFile, cutout, load_matter
from deeplab_matting.imaging.background import read_background
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.imaging.writing import encode
from deeplab_matting.methods.table import BUNDLED_REFINER
from tests.support import python, save


def just_written(content):
    file = io.BytesIO()
    file.write(content)
    return file


def stream(content):
    return types.SimpleNamespace(read=io.BytesIO(content).read)


@pytest.mark.parametrize(
    "form", [bytes, bytearray, memoryview, just_written, stream, lambda c: NamedFile(c, "a.png")]
)
def test_files_in_memory_give_the_same_matte_and_stay_there(scene, form, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.devnull)
    deep = scene.image.astype(np.uint16) * 256 + 7
    for guide, pixels in [("trimap", scene.trimap), ("mask", scene.trimap // 255 * 255)]:
        matte = cutout(form(encode(deep, "TIFF")), **{guide: form(encode(pixels, "PNG"))})
        np.testing.assert_array_equal(matte.alpha, cutout(deep, **{guide: pixels}).alpha)
    np.testing.assert_array_equal(read_background(form(encode(deep, "PNG"))).rgb, deep)


def test_an_open_file_stays_open_and_can_be_read_twice(scene):
    file = io.BytesIO(encode(scene.image, "PNG"))
    np.testing.assert_array_equal(read_photo(file).rgb, read_photo(file).rgb)


def test_messages_name_the_source_on_one_line(tmp_path):
    (tmp_path / "notes.txt").write_text("words")
    with (tmp_path / "notes.txt").open("rb") as binary, (tmp_path / "notes.txt").open() as text:
        for source, words in [
            (b"", "^The mask is not an image"),
            (NamedFile(b"words", "my\nupload.png"), r"^my\?upload.png is not an image"),
            (binary, "notes.txt is not an image"),
            (text, '"rb"'),
        ]:
            with pytest.raises(InputError, match=words):
                read_photo(source, "mask")


def test_a_pickled_matter_is_small_and_loads_once_from_any_folder(scene, monkeypatch, tmp_path):
    monkeypatch.chdir(BUNDLED_REFINER.parent)
    matter = load_matter(model=BUNDLED_REFINER.name, progress=lambda tiles: tiles)
    pickled = pickle.dumps(matter)
    monkeypatch.chdir(tmp_path)
    assert len(pickled) < 2000 and pickle.loads(pickled) is pickle.loads(pickled)
    np.testing.assert_array_equal(pickle.loads(pickled)(*scene[:2]).alpha, matter(*scene[:2]).alpha)


def test_a_used_matter_works_in_spawned_and_forked_pools(scene, tmp_path):
    save(tmp_path / "a.tif", scene.image)
    save(tmp_path / "t.png", scene.trimap)
    script = f"""
import multiprocessing, deeplab_matting
inputs = [{str(tmp_path / "a.tif")!r}, {str(tmp_path / "t.png")!r}]
matter = deeplab_matting.load_matter()
expected = matter(*inputs).alpha
for start in ("fork", "spawn"):
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert (pool.apply_async(matter, inputs).get(300).alpha == expected).all()
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
