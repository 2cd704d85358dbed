"""What the service answers: the command's files, and the command's lines."""

import dataclasses
import io
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import urllib.parse

import numpy as np
import pytest
import requests
from PIL import Image
from python_multipart.multipart import File

from deeplab_matting.batch.options import GUIDES, Options
from deeplab_matting.web import orders
from tests.support import ROOT, save, stored_as, to_bytes
from tests.support import scene as make_scene
from tests.web.clients import decoded, encoded, headers_only, health, post, refusal, wait_until


@pytest.mark.parametrize(
    ("guide", "output", "format", "options"),
    [
        ("trimap", "cutout", "png", {}),
        ("trimap", "alpha", "tif", {"crop": "true", "linear_light": "true"}),
        ("trimap", "foreground", "webp", {"quality": 80}),
        ("mask", "trimap", "png", {"band": 4}),
        ("mask", "cutout", "jpg", {"background": "#00ff00", "size": "50x40", "margin": 0.1}),
    ],
)
def test_it_returns_the_commands_file(
    serve, command, scene, tmp_path, guide, output, format, options
):
    pixels = scene.trimap if guide == "trimap" else to_bytes(scene.alpha > 0.5)
    files = {
        "image": save(tmp_path / "a.png", scene.image),
        guide: save(tmp_path / "g.png", pixels),
    }
    written = tmp_path / f"out.{format}"
    flag = "output" if output == "cutout" else f"{output}_output"
    assert command("cutout", **files, **options, **{flag: written})[0] == 0
    uploads = {name: path.read_bytes() for name, path in files.items()}
    reply = post(serve(), **uploads, **options, output=output, format=format)
    assert reply.content == written.read_bytes()
    assert reply.headers["Content-Type"] == Image.open(written).get_format_mimetype()


def test_a_background_is_a_colour_or_an_upload_and_no_path_is_opened(serve, scene, tmp_path):
    url, good = serve(), {"image": scene.image, "trimap": scene.trimap}
    green = np.full((9, 9, 3), (0, 200, 0), np.uint8)
    reply = post(url, **good, background=green, format="jpg")
    assert np.allclose(decoded(reply.content)[0, -1], (0, 200, 0), atol=3)
    path = save(tmp_path / "green.png", green)
    assert "not a colour" in refusal(post(url, **good, background=path), 400)
    for name in ("image", *GUIDES):
        assert "opens no path" in refusal(post(url, **good | {name: path}), 400)
    assert "server starts" in refusal(post(url, **good, model=tmp_path), 400)


def test_bad_input_gets_the_commands_line(serve, refused, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = serve()
    for image, trimap, options in [
        (b"no picture", scene.trimap, {}),
        (encoded(scene.image)[:500], scene.trimap, {}),
        (encoded(scene.image), scene.trimap[:20], {}),
        (encoded(scene.image), scene.trimap, {"margin": "0.7"}),
        (encoded(scene.image), scene.trimap, {"box": "1,1,9,9"}),
    ]:
        (tmp_path / "image.png").write_bytes(image)
        save(tmp_path / "trimap.png", trimap)
        line = refused("cutout", image="image.png", trimap="trimap.png", output="o.png", **options)
        assert f"error: {refusal(post(url, image=image, trimap=trimap, **options), 400)}\n" == line


def test_faulty_forms_are_explained(serve, scene):
    url, good = serve(), {"image": scene.image, "trimap": scene.trimap}
    for fields, words in [
        ({"trimap": scene.trimap}, "no photo"),
        (good | {"image": [scene.image] * 2}, "twice"),
        (good | {"image": b""}, "not an image"),
        (good | {"photo": scene.image}, "'photo'"),
        (good | {"colour": "red"}, "Unknown option 'colour'"),
        (good | {"output": "matte"}, "Unknown output"),
        (good | {"output": ["alpha", "trimap"]}, "2 times"),
        (good | {"format": "gif"}, "Unknown format"),
        (good | {"format": "jpg"}, "transparency"),
        (good | {"labels": "x" * 3000}, "characters"),
        (good | {"background": [scene.image, "red"]}, "2 times"),
    ]:
        assert words in refusal(post(url, **fields), 400)
    refusal(requests.post(url + "/v1/cutout", json={}), 415)
    whole = requests.Request("POST", url, files={"image": encoded(scene.image)}).prepare()
    kind = {"Content-Type": whole.headers["Content-Type"]}
    for body in (whole.body[:-60], b"nonsense", b""):
        assert "malformed" in refusal(requests.post(url + "/v1/cutout", body, headers=kind), 400)
    blanks = {"mask": ("", b""), "size": ""}
    assert decoded(post(url, "/v1/cutout?output=alpha", **good, **blanks).content).ndim == 2
    assert health(url)["waiting"] == 0


def test_damaged_files_and_odd_values_never_give_a_500(serve, scene):
    url, rng = serve(), np.random.default_rng(0)
    for format in ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP"):
        for _ in range(5):
            damaged = np.frombuffer(encoded(scene.image, format), np.uint8).copy()
            damaged[rng.integers(4, 150, 3)] = rng.integers(0, 256, 3)
            assert post(url, image=damaged.tobytes(), trimap=scene.trimap).status_code < 500
    mask = to_bytes(scene.alpha)
    for name in Options.described().keys() - {"automatic"}:
        for text in ("-1", "1e308", "nan", "0x0", "\0", "é,é", "rgb(999,0,0)"):
            reply = post(url, image=scene.image, mask=mask, **{name: text})
            assert reply.status_code < 500, (name, text)


def test_file_names_stay_text(serve, scene):
    url, name = serve(), "../<b>é猫;x=\x1b\u202e$(y).png"
    reply = post(url, image=(name, encoded(scene.image)), trimap=scene.trimap)
    header = reply.headers["Content-Disposition"]
    sent = re.fullmatch(r"attachment; filename=\"([\w%.]+)\"; filename\*=UTF-8''\1", header)
    assert urllib.parse.unquote(sent[1]) == "<b>é猫;x=??$(y)_cutout.png"
    reply = post(url, image=(name, b"?"), trimap=scene.trimap)
    assert refusal(reply, 400).startswith("<b>é猫;x=??$(y).png is not")
    assert reply.headers["Content-Type"] == "application/json"


def test_notices_reach_their_own_request(serve, scene):
    url = serve(workers=1)
    reply = post(url, image=scene.image, trimap=("猫.png", encoded(0 * scene.trimap)))
    assert json.loads(reply.headers["Notices"])[0].startswith("猫.png is wholly black")
    assert "Notices" not in post(url, image=scene.image, trimap=scene.trimap).headers


def test_a_large_upload_never_touches_the_disk(serve, scene, monkeypatch):
    url, padded = serve(), encoded(scene.image) + bytes(5_000_000)
    post(url, image=scene.image, trimap=scene.trimap)  # compiling may write its cache
    monkeypatch.setattr(File, "flush_to_disk", None)
    monkeypatch.setattr(tempfile, "tempdir", "/nonexistent")
    assert post(url, image=padded, trimap=scene.trimap).status_code == 200


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "HEIF"])
def test_a_preview_is_upright_and_small(serve, monkeypatch, format):
    monkeypatch.setattr(orders, "PREVIEW_PIXELS", 48 * 64)
    stored, exif = stored_as(make_scene(96, 128).image, 6)
    reply = post(serve(), "/v1/preview", image=encoded(stored, format, exif=exif.tobytes()))
    assert reply.headers["Photo-Size"] == "128x96"
    assert not Image.open(io.BytesIO(reply.content)).getexif()
    assert np.abs(decoded(reply.content) - make_scene().image.astype(int)).mean() < 4


def test_the_api_description_has_every_option(serve):
    described = requests.get(serve() + "/openapi.json").json()["paths"]["/v1/cutout"]["post"]
    fields = described["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    options = [field.name for field in dataclasses.fields(Options)]
    assert set(fields) == {"image", "output", "format", *GUIDES, *options}
    assert {"200", "400", "413", "503"} <= set(described["responses"])


def test_only_programs_and_our_own_page_get_in(serve, scene):
    def status(url, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return post(url, "/v1/preview", headers, image=scene.image).status_code

    local, public = serve(names=["Shop.example"]), serve(public=True)
    for url in (local, public):
        assert status(url) == status(url, Origin=url, Sec_Fetch_Site="same-origin") == 200
        for host in ("localhost:9", "[::1]:9"):
            assert status(url, Host=host, Origin=f"http://{host}") == 200
        for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
            assert status(url, Origin=origin) == 403
        assert status(url, Sec_Fetch_Site="cross-site") == 403
        assert status(url, Host="rebound.example", Origin="http://rebound.example") == 403
    assert status(local, Host="shop.example", Origin="https://shop.example") == 200
    assert (status(local, Host="matting:80"), status(public, Host="matting:80")) == (403, 200)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    reply = requests.get(local + "/healthz", headers=link)
    assert reply.ok and "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_bad_flags_and_a_taken_port_get_one_line(refused):
    assert "--max_upload_mb" in refused("serve", max_upload_mb=0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused("serve", port=taken.getsockname()[1])


def test_the_command_starts_without_a_download_and_finishes_its_work_on_sigterm(scene, tmp_path):
    flags = ["--port=0", f"--weights_dir={tmp_path / 'weights'}"]
    command = [sys.executable, "-m", "deeplab_matting", "serve", *flags]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            files = {"image": encoded(scene.image), "trimap": encoded(scene.trimap)}
            form = requests.Request("POST", url, files=files).prepare()
            body = form.body.replace(form.headers["Content-Type"].split("=")[1].encode(), b"b")
            connection = headers_only(url, len(body))
            wait_until(lambda: health(url)["waiting"] == 1)
            server.send_signal(signal.SIGTERM)
            connection.send(body)
            assert decoded(connection.getresponse().read()).shape == (48, 64, 4)
            assert server.wait(60) == 0
        finally:
            server.kill()
    assert not (tmp_path / "weights").exists()
