import io
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError
from deeplab_matting.imaging.ownership import Origin, Permission, blank_seal, origin_by_seal, sealed
from deeplab_matting.imaging.photo import Encoding
from deeplab_matting.imaging.result_folder import ResultFolder
from deeplab_matting.imaging.writing import encode

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)


@pytest.mark.parametrize("name", ["PNG", "TIFF", "WEBP", "JPEG"])
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_seal_leaves_a_valid_file_and_shows_any_change(name, place, bit):
    content = sealed(encode(PIXELS, name, Encoding(note=blank_seal("abc"))))
    Image.open(io.BytesIO(content)).verify()
    assert origin_by_seal(content) is Origin.OURS
    changed = bytearray(content)
    changed[int(place * len(content))] ^= 1 << bit
    assert origin_by_seal(bytes(changed)) is not Origin.OURS


def publish(folder, files, **permission):
    with ResultFolder(folder, "test", Permission(**permission)).draft() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_text() for name, path in named.items() if name[0] != "."}


def test_only_our_unchanged_files_are_replaced_or_removed(tmp_path):
    publish(tmp_path, {"a": "1", "x/old": "1", "x/edited": "1", "y/old": "1"})
    (tmp_path / "x" / "edited").write_text("mine")
    (tmp_path / "x" / "added").write_text("mine")
    publish(tmp_path, {"a": "2"}, overwrite=True)
    after = {"a": "2", "x/edited": "mine", "x/added": "mine"}
    assert contents(tmp_path) == after and not (tmp_path / "y").exists()
    with pytest.raises(InputError, match=r"added .* --overwrite"):
        publish(tmp_path, {"a": "3", "x/added": "3"})
    with pytest.raises(InputError, match="inputs"):
        publish(tmp_path, {"x/added": "3"}, overwrite=True, inputs=[tmp_path / "x" / "added"])
    (tmp_path / "a").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        publish(tmp_path, {"a": "3"}, overwrite=True)
    assert contents(tmp_path) == after


def test_a_receipt_cannot_reach_outside_its_folder(tmp_path):
    publish(tmp_path / "out", {"a": "same"})
    (tmp_path / "victim").write_text("same")
    receipt = tmp_path / "out" / ".deeplab-matting-test.json"
    fields = json.loads(receipt.read_text())
    fields["files"]["../victim"] = fields["files"]["a"]
    receipt.write_text(json.dumps(fields))
    publish(tmp_path / "out", {"a": "new"})
    assert (tmp_path / "victim").exists()


def test_stopping_at_any_step_mixes_no_sets_and_a_rerun_needs_no_flag(tmp_path, monkeypatch):
    def stopping(function):
        def step(*arguments, **options):
            if next(steps) >= stop_at:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return step

    for stop_at in itertools.count():
        folder, steps = tmp_path / str(stop_at), itertools.count()
        publish(folder, dict.fromkeys(["a", "b", "x/c", "x/d"], "1"))
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, stopping(getattr(Path, name)))
            try:
                publish(folder, dict.fromkeys(["a", "b", "x/c", "x/e"], "2"))
                break
            except KeyboardInterrupt:
                assert len(set(contents(folder).values())) == 1
        publish(folder, {"a": "3", "x/c": "3"})
        assert contents(folder) == {"a": "3", "x/c": "3"}
    assert stop_at > 8 and sorted(os.listdir(folder / "x")) == ["c", "e"]
