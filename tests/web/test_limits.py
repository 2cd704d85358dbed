"""Past a limit comes a refusal, and the server carries on."""

import io
import shutil
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests

from deeplab_matting import InputError, load_matter
from deeplab_matting.batch.memory import bytes_needed
from deeplab_matting.guides.finder import BUNDLED_HEAD, SubjectFinder
from deeplab_matting.web import orders, segmenters, workers
from deeplab_matting.web.limits import Limits
from tests.web.clients import HeldMethod, encoded, headers_only, health, post, refusal, wait_until

FORM = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def test_too_many_bytes_are_refused_before_they_are_sent(serve, scene):
    url = serve(max_upload_mb=0.1)
    assert headers_only(url, 200_000).getresponse().status == 413
    start = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    chunks = iter([start, *[bytes(50_000)] * 5])
    assert "0.1 MB" in refusal(requests.post(url + "/v1/cutout", chunks, headers=FORM), 413)
    with pytest.raises(urllib.error.HTTPError, match="413"):  # it reads only after sending
        urllib.request.urlopen(urllib.request.Request(url + "/v1/cutout", bytes(2 * 10**7), FORM))
    refusal(post(url, image=scene.image, keep=["1,1"] * 300), 413)
    assert post(url, image=scene.image, trimap=scene.trimap).ok


def test_too_many_pixels_are_refused_without_decoding(serve, scene, monkeypatch):
    monkeypatch.setattr(workers, "read_photo", None)
    url, good = serve(max_megapixels=0.01), {"image": scene.image, "mask": scene.trimap}
    large, array = np.zeros((101, 100), np.uint8), io.BytesIO()
    np.save(array, large)
    files = [encoded(large, format) for format in ("PNG", "JPEG", "TIFF", "WEBP", "HEIF")]
    for fields in [
        *({"image": file} for file in files),
        {"mask": array.getvalue()},
        {"scribbles": large},
        {"background": large},
        {"size": "101x100"},
        {"margin": 0.3},
    ]:
        assert "0.01 megapixels" in refusal(post(url, **good | fields), 413)
    refusal(post(url, "/v1/preview", image=large), 413)


def test_the_pixel_limit_fits_the_memory():
    pixels = Limits(service_memory_gb=1).settled().max_megapixels * 1e6
    assert 0.99e9 < bytes_needed(pixels) <= 1e9
    assert Limits(service_memory_gb=100).settled().max_megapixels == 64


def test_a_full_queue_is_refused_and_health_answers(serve, scene, pool):
    method = HeldMethod()
    url = serve(method.matter, workers=1, max_queue=1)
    replies = [pool.submit(post, url, image=scene.image, trimap=scene.trimap) for _ in range(2)]
    wait_until(lambda: (health(url)["running"], health(url)["waiting"]) == (1, 1))
    assert "queue" in refusal(post(url, image=scene.image, trimap=scene.trimap), 503)
    assert headers_only(url, 1000).getresponse().status == 503
    method.go.set()
    assert all(reply.result().ok for reply in replies)
    wait_until(lambda: health(url)["waiting"] == 0)


def test_photos_take_turns_when_the_memory_holds_only_one(serve, scene, pool):
    method, good = HeldMethod(), {"image": scene.image, "trimap": scene.trimap, "size": "100x100"}
    url = serve(method.matter, workers=2, service_memory_gb=0.003)
    replies = [pool.submit(post, url, **good) for _ in range(2)]
    wait_until(lambda: health(url)["running"] == 2 and method.calls)
    refusal(post(url, **good | {"size": "200x200"}), 413)
    assert method.calls == 1
    method.go.set()
    assert all(reply.result().ok for reply in replies)


def test_the_bytes_held_are_limited_and_come_back(serve, scene):
    url = serve(max_upload_mb=0.1)
    stalled = [headers_only(url, 100_000) for _ in range(4)]
    wait_until(lambda: health(url)["waiting"] == 4)
    assert "uploads" in refusal(post(url, image=scene.image, trimap=scene.trimap), 503)
    for connection in stalled:
        connection.close()
    wait_until(lambda: health(url)["waiting"] == 0)
    assert post(url, image=scene.image, trimap=scene.trimap).ok


def test_a_stalled_upload_loses_its_place(serve):
    url = serve(transfer_seconds=0.2)
    assert headers_only(url, 1000).getresponse().status == 408
    wait_until(lambda: health(url)["waiting"] == 0)


def test_a_reply_that_nobody_reads_loses_its_place(serve, scene, monkeypatch):
    large = orders.Reply(bytes(50_000_000), "a.png", (1, 1))
    monkeypatch.setattr(orders.Order, "preview", lambda *_: large)
    url = serve(transfer_seconds=2)
    reply = requests.post(url + "/v1/preview", files={"image": encoded(scene.image)}, stream=True)
    wait_until(lambda: health(url)["waiting"] == 0)
    with pytest.raises(requests.RequestException, match="IncompleteRead"):
        len(reply.content)


def test_a_client_that_has_left_costs_no_work(serve, scene, pool):
    method, files = HeldMethod(), {"image": encoded(scene.image), "trimap": encoded(scene.trimap)}
    url = serve(method.matter, workers=1)
    first = pool.submit(post, url, **files)
    wait_until(lambda: method.calls)
    with pytest.raises(requests.Timeout):
        requests.post(url + "/v1/cutout", files=files, timeout=(60, 0.3))
    wait_until(lambda: health(url)["waiting"] == 1)
    method.go.set()
    assert first.result().ok and post(url, **files).ok and method.calls == 2


def test_running_out_of_memory_is_the_servers_trouble(serve, scene, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(workers, "read_photo", exhausted)
    assert "memory" in refusal(post(serve(), image=scene.image, trimap=scene.trimap), 503)


def test_a_failing_download_is_a_503_and_holds_up_no_trimap(serve, scene, pool, monkeypatch):
    give_up, attempts = threading.Event(), []

    def download(self):
        attempts.append(give_up.wait(120))
        raise InputError("The hub cannot be reached; check the network.")

    monkeypatch.setattr(SubjectFinder, "load", download)
    url, white_only = serve(workers=1), np.zeros((48, 64, 4), np.uint8)
    white_only[20:24, 20:30] = 255
    guides = [{}, {"box": "5,5,40,40"}, {"scribbles": white_only}]
    replies = [pool.submit(post, url, image=scene.image, **guide) for guide in guides]
    wait_until(lambda: health(url)["waiting"] == 3 and health(url)["segmenters"] == "loading")
    assert post(url, image=scene.image, trimap=scene.trimap).ok
    give_up.set()
    for reply in [*(reply.result() for reply in replies), post(url, image=scene.image)]:
        assert "hub cannot be reached" in refusal(reply, 503)
    assert len(attempts) == 1
    monkeypatch.setattr(segmenters, "_RETRY_SECONDS", 0)
    wait_until(lambda: requests.post(url + "/v1/segmenters").json()["state"] == "failed")
    assert len(attempts) > 1


def test_a_damaged_subject_head_is_the_servers_trouble(serve, scene, tmp_path):
    head = shutil.copytree(BUNDLED_HEAD, tmp_path / "head")
    (head / "model.tflite").write_bytes(b"damaged")
    url = serve(load_matter(subject_head=head, weights_dir=tmp_path / "weights"))
    assert "damaged" in refusal(post(url, image=scene.image), 503)
    assert health(url)["segmenters"] == "failed" and not (tmp_path / "weights").exists()
    assert post(url, image=scene.image, trimap=scene.trimap).ok
