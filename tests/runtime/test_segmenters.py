"""Fetching, converting and keeping the segmenters."""

import hashlib
import http.server
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading

import huggingface_hub.constants
import pytest

from deeplab_matting.errors import InputError
from deeplab_matting.exporting.hub import fetch
from deeplab_matting.runtime import segmenters
from deeplab_matting.runtime.segmenters import PARTS, load_parts, part_folder
from tests.segmenters import shared_weights
from tests.support import ROOT


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return shared_weights(tmp_path_factory)


@pytest.fixture
def offline(monkeypatch):
    """Child processes find the hub at a port of ours that refuses them."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def test_the_folder_is_the_argument_then_the_variable_then_the_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("DEEPLAB_MATTING_WEIGHTS", str(tmp_path / "variable"))
    assert segmenters.weights_folder(tmp_path / "given") == tmp_path / "given"
    assert segmenters.weights_folder() == tmp_path / "variable"
    monkeypatch.delenv("DEEPLAB_MATTING_WEIGHTS")
    assert "deeplab_matting" in segmenters.weights_folder().parts


def test_offline_is_one_line_that_names_the_download_command(offline, tmp_path, caplog):
    with pytest.raises(InputError, match=r"^Cannot download [^\n]*`deeplab-matting download`"):
        load_parts(tmp_path, PARTS, 1)
    assert not caplog.records


def test_another_model_in_the_folder_is_refused_and_kept(offline, tmp_path):
    path = segmenters.DINO.file(tmp_path)
    path.parent.mkdir()
    path.write_bytes(b"something else")
    with pytest.raises(InputError, match="is not facebook/dinov2-small"):
        load_parts(tmp_path, ["dino"], 1)
    assert path.read_bytes() == b"something else"


def test_a_folder_that_cannot_be_made_is_one_line(offline, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot put the segmenters in"):
        load_parts(tmp_path / "file" / "weights", PARTS, 1)


def test_converted_models_need_no_tensorflow_no_hub_and_no_writing(weights, offline, tmp_path):
    shutil.copytree(part_folder(weights, "dino").parent, part_folder(tmp_path, "dino").parent)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    child = python(
        "import sys, numpy\n"
        "from deeplab_matting.guides.finder import SubjectFinder\n"
        "from deeplab_matting.imaging.photo import read_photo\n"
        "from deeplab_matting.imaging.sample import DEMO_PHOTO\n"
        "SubjectFinder(sys.argv[1])(read_photo(DEMO_PHOTO))\n"
        "assert not {'tensorflow', 'keras', 'huggingface_hub'} & set(sys.modules)",
        tmp_path,
    )
    assert (child.communicate()[1], child.returncode) == ("", 0)
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_two_at_once_repair_a_cut_file_with_one_conversion(weights, offline, tmp_path):
    source, part = segmenters.SAM.file(tmp_path), part_folder(tmp_path, "sam_decoder")
    source.parent.mkdir()
    source.symlink_to(segmenters.SAM.file(weights))
    shutil.copytree(part_folder(weights, "sam_decoder"), part)
    os.truncate(part / "model.tflite", 100_000)
    code = (
        "import sys, pathlib; from deeplab_matting.runtime.segmenters import load_parts\n"
        "load_parts(pathlib.Path(sys.argv[1]), ['sam_decoder'], 1)"
    )
    children = [python(code, tmp_path) for _ in range(2)]
    said = "".join(child.communicate()[1] for child in children)
    assert [child.returncode for child in children] == [0, 0], said
    assert said.count("Converting sam_decoder") == 1
    assert list(part.parent.iterdir()) == [part]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on loopback with one 45 MB model. Its `sent` can be spoilt."""
    content = bytes(45_000_000)
    model = segmenters.Pretrained("us/toy", "a" * 40, hashlib.sha256(content).hexdigest(), 45)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("X-Repo-Commit", model.revision)
            self.send_header("ETag", f'"{model.sha256}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.sent)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.model, server.sent = model, content
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_says_what_it_is_and_how_far(hub, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "deeplab_matting"):
        assert fetch(hub.model, tmp_path).read_bytes() == hub.sent
    first, *progress = (r.getMessage() for r in caplog.records if "matting" in r.name)
    assert "us/toy (45 MB)" in first
    assert len(progress) == 2 and all(line.endswith("of 45 MB") for line in progress)


def test_a_spoilt_download_leaves_nothing_in_the_next_one_s_way(hub, tmp_path):
    good, hub.sent = hub.sent, b"x" + hub.sent[1:]
    with pytest.raises(InputError, match="deeplab-matting download"):
        fetch(hub.model, tmp_path)
    assert not hub.model.file(tmp_path).exists()
    hub.sent = good
    assert fetch(hub.model, tmp_path).read_bytes() == good
