import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deeplab_matting import InputError, cutout
from deeplab_matting.imaging.files import list_images, write_atomically


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("full")

    (tmp_path / "a.png").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="full"):
        write_atomically(tmp_path / "a.png", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_saves_to_one_path_never_tear_it(tmp_path):
    def save(number):
        write_atomically(tmp_path / "a", bytes([number]) * 200_000)
        content = (tmp_path / "a").read_bytes()
        return content == content[:1] * 200_000

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(save, range(200)))
    assert os.listdir(tmp_path) == ["a"]


def test_a_named_file_is_replaced_with_its_mode_unless_it_is_read_only(tmp_path, scene):
    matte, path = cutout(scene.image, scene.trimap), tmp_path / "a.png"
    path.write_text("mine")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        matte.save(path)
    assert path.read_text() == "mine"
    path.chmod(0o600)
    matte.save(path)
    assert path.read_bytes().startswith(b"\x89PNG") and path.stat().st_mode & 0o777 == 0o600


def test_links_are_followed_but_never_in_circles(tmp_path):
    root = tmp_path / "photos"
    for name in ("photos/a/1.png", "photos/b/2.HIF", "far/3.gif", "beside.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"self": ".", "up": "..", "a/b": "../b", "b/a": "../a", "far": "../far", "x": "x"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    found = [path.relative_to(root).as_posix() for path in list_images(root)]
    assert found == ["a/1.png", "a/b/2.HIF", "b/2.HIF", "b/a/1.png", "far/3.gif"]
