"""The page in a real browser, with a stand-in for the segmenters."""

import base64
import types

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from deeplab_matting import InputError, NoSubjectError, load_matter
from deeplab_matting.guides import corrections
from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.guides.prompts import Prompts
from deeplab_matting.web import orders, segmenters
from tests.segmenters import iou, shared_weights, still_life
from tests.support import load, save, scene, stored_as
from tests.web.clients import decoded, encoded

# Shares of the photo's width and height. There are two discs, and the finder finds the left one.
LEFT, RIGHT, BETWEEN = (0.2, 0.45), (0.7, 0.45), (0.46, 0.9)
HALF = scene(96, 96)
PHOTO, TRUTH = np.hstack([HALF.image] * 2), np.hstack([HALF.alpha] * 2)
PHONE = {"viewport": {"width": 340, "height": 660}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=120_000)


@pytest.fixture
def finder(monkeypatch):
    """Red discs are the objects. `trouble` fails the download, and `prompts` are the last seen."""
    state = types.SimpleNamespace(trouble=None, prompts=None, finds=True)

    def download(self):
        if state.trouble:
            raise InputError(state.trouble)
        return object()

    def find(self, photo, prompts=None, mask=None):
        state.prompts = prompts = prompts or Prompts()
        if not (state.finds or prompts):
            raise NoSubjectError(f"{photo.name} has no clear subject; mark one with --box=X0,Y0.")
        labels = cv2.connectedComponents((photo.rgb[..., 0] > 120).view(np.uint8))[1]
        kept = {labels[int(y), int(x)] for x, y in prompts.keep}
        if prompts.box:
            x0, y0, x1, y1 = map(int, prompts.box)
            kept |= {labels[(y0 + y1) // 2, (x0 + x1) // 2]}
        elif mask is not None or not kept:
            kept |= {labels[int(LEFT[1] * len(labels)), int(LEFT[0] * labels.shape[1])]}
        kept -= {0, *(labels[int(y), int(x)] for x, y in prompts.drop)}
        return np.isin(labels, list(kept)) * np.uint8(255)

    monkeypatch.setattr(SubjectFinder, "load", download)
    monkeypatch.setattr(SubjectFinder, "__call__", find)
    by_colour = staticmethod(corrections.correct_with_scribbles)
    monkeypatch.setattr(SubjectFinder, "correct_with_scribbles", by_colour)
    return state


class Editor:
    def __init__(self, page):
        self.page = page

    def open(self, content=None, name="two.png"):
        file = {"name": name, "mimeType": "", "buffer": content or encoded(PHOTO)}
        self.page.set_input_files("#photo-file", file)
        return self.settle()

    def settle(self):
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false")
        return self

    def at(self, share):
        box = self.page.locator("#background").bounding_box()
        return box["x"] + share[0] * box["width"], box["y"] + share[1] * box["height"]

    def mark(self, tool, first, *rest):
        self.page.get_by_role("radio", name=tool, exact=True).check()
        self.page.mouse.move(*self.at(first))
        self.page.mouse.down()
        for share in rest:
            self.page.mouse.move(*self.at(share))
        self.page.mouse.up()
        return self

    def alpha(self):
        """Of what the page shows, once it has settled."""
        expect(self.settle().page.locator("#result")).to_be_visible()
        url = self.page.locator("#result").evaluate("""(image) => {
            const size = {width: image.naturalWidth, height: image.naturalHeight};
            const canvas = Object.assign(document.createElement("canvas"), size);
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();
        }""")
        return decoded(base64.b64decode(url.partition(",")[2]))[..., 3]

    def discs(self):
        """Whether the left and the right one show."""
        alpha = self.alpha()
        return [alpha[int(y * len(alpha)), int(x * alpha.shape[1])] > 127 for x, y in (LEFT, RIGHT)]

    def download(self, button, folder):
        with self.page.expect_download(timeout=120_000) as download:
            self.page.click(button)
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path


@pytest.fixture
def tab(browser, serve, finder):
    """Opens a tab, which must stay free of errors, dialogs and requests to anywhere else."""
    url, contexts, problems = serve(), [], []

    def open_tab(path="/", beside=None, **options):
        contexts.append(beside.page.context if beside else browser.new_context(**options))
        page = contexts[-1].new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        page.on("request", lambda r: r.url.startswith((url, "blob:")) or problems.append(r))
        page.goto(url + path)
        return Editor(page)

    yield open_tab
    for context in contexts:
        context.close()
    assert not problems


def test_clicks_a_box_undo_and_redo_in_two_tabs(tab):
    editor = tab().open(name="<img src=x onerror=alert(1)>.png")
    other = tab(beside=editor).open()
    assert editor.page.inner_text("#about").startswith("<img src=x")
    assert editor.discs() == [True, False]
    assert editor.mark("Keep click", RIGHT).discs() == [True, True]
    assert editor.mark("Drop click", LEFT).discs() == [False, True]
    editor.page.click("#undo")
    assert editor.discs() == [True, True]
    editor.page.click("#redo")
    assert editor.discs() == [False, True]
    editor.page.click("#clear")
    assert editor.discs() == [True, False]
    assert editor.mark("Box", (0.5, 0.05), (1.01, 0.95)).discs() == [False, True]
    assert other.mark("Soft edge brush", (0.2, 0.13), (0.25, 0.15)).discs() == [True, False]


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "HEIF"])
def test_the_download_agrees_with_the_preview_and_the_command(
    tab, command, tmp_path, monkeypatch, format
):
    monkeypatch.setattr(orders, "PREVIEW_PIXELS", TRUTH.size // 3)
    stored, exif = stored_as(PHOTO, {"JPEG": 6, "TIFF": 3, "HEIF": 8}[format])
    photo = save(tmp_path / "photo", stored, format=format, exif=exif.tobytes(), quality=95)
    editor = tab().open(photo.read_bytes(), "IMG.1.x")
    shown = editor.mark("Keep click", RIGHT).mark("Drop click", LEFT).alpha()
    cutout = editor.download("#download", tmp_path)
    alpha = load(cutout)[..., 3]
    assert cutout.name == "IMG.1_cutout.png" and alpha.shape == TRUTH.shape != shown.shape
    assert np.mean(np.abs(cv2.resize(shown, alpha.shape[::-1]) - alpha.astype(int)) > 127) < 0.01
    assert not alpha[:, :96].any() and np.abs(alpha / 255 - TRUTH)[:, 96:].mean() < 0.06
    trimap, again = editor.download("#download-trimap", tmp_path), tmp_path / "again.png"
    assert command("cutout", image=photo, trimap=trimap, output=again)[0] == 0
    assert again.read_bytes() == cutout.read_bytes()
    editor.page.click("#detail")
    assert np.array_equal(editor.alpha(), alpha)


def test_backgrounds_and_the_before_and_after_view(tab, tmp_path):
    editor = tab().open()
    page = editor.page

    def colour_at(share):
        x, y = editor.at(share)
        pixel = {"x": x, "y": y, "width": 1, "height": 1}
        return decoded(page.screenshot(clip=pixel, animations="disabled"))[0, 0, :3]

    page.get_by_label("Black").check()
    page.get_by_label("Compare").check()
    assert colour_at((0.3, 0.9))[2] > 100 and not colour_at(RIGHT).any()
    page.locator("#divider svg").hover()
    page.mouse.down()
    page.mouse.move(*editor.at((0.9, 0.5)))
    page.mouse.up()
    assert colour_at(RIGHT)[0] > 180
    green = save(tmp_path / "green.tif", np.full((8, 8, 3), (0, 200, 0), np.uint8))
    page.set_input_files("#background-file", green)
    expect(page.locator("#background-photo")).to_have_class("chosen")
    page.select_option("#format", "jpg")
    assert np.allclose(load(editor.download("#download", tmp_path))[5, -5], (0, 200, 0), atol=3)


def test_a_late_reply_is_never_shown(tab):
    editor, held = tab().open(), []
    page, first = editor.page, editor.page.get_attribute("#result", "src")
    page.route("**/v1/cutout", lambda route: held.append(route))
    with page.expect_request("**/v1/cutout"):
        editor.mark("Keep click", RIGHT)
    editor.mark("Keep click", (0.75, 0.6)).mark("Drop click", LEFT)
    with page.expect_request("**/v1/cutout"):
        held[0].continue_()
    assert page.get_attribute("#result", "src") == first
    held[1].continue_()
    assert editor.discs() == [False, True] and len(held) == 2


def test_a_failure_says_why_and_keeps_the_strokes(tab):
    editor = tab().open()
    page = editor.page
    page.route("**/v1/cutout", lambda route: route.fulfill(status=503, json={"detail": "<b>Full"}))
    editor.mark("Keep brush", (0.65, 0.45), (0.75, 0.45)).settle()
    expect(page.get_by_role("alert")).to_have_text("<b>Full")
    page.route("**/v1/cutout", lambda route: route.abort())
    page.click("#retry")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/v1/cutout")
    page.click("#retry")
    assert editor.discs() == [True, True]
    editor.open(b"no picture", "notes.txt")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt is not an image")
    assert page.locator("#marks polyline").count() == 1 and editor.discs() == [True, True]


def test_without_the_segmenters_it_says_why_and_brushes_work(tab, finder, monkeypatch):
    finder.trouble = "The hub cannot be reached."
    editor = tab().open()
    page = editor.page
    expect(page.locator("#no-segmenters")).to_contain_text(finder.trouble)
    expect(page.get_by_label("Keep click")).to_be_disabled()
    editor.mark("Keep brush", (0.65, 0.45), (0.75, 0.45))
    expect(page.locator("#status")).to_contain_text("one to remove")
    editor.mark("Remove brush", LEFT, BETWEEN, (0.95, 0.9))
    assert editor.discs() == [False, True]
    finder.trouble = None
    monkeypatch.setattr(segmenters, "_RETRY_SECONDS", 0)
    page.click("#retry-segmenters")
    expect(page.get_by_label("Keep click")).to_be_enabled()


def test_with_no_clear_subject_a_click_chooses_one(tab, finder):
    finder.finds = False
    editor = tab().open()
    expect(editor.page.get_by_role("alert")).to_have_text("two.png has no clear subject.")
    assert editor.mark("Keep click", RIGHT).discs() == [False, True]


@pytest.mark.parametrize("way", ["paste", "drop"])
def test_a_pasted_or_dropped_photo_is_corrected_by_keyboard(tab, finder, way):
    editor = tab()
    editor.page.evaluate(
        """([way, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "a.png"));
            const Kind = way === "paste" ? ClipboardEvent : DragEvent;
            const init = {clipboardData: data, dataTransfer: data, bubbles: true};
            document.body.dispatchEvent(new Kind(way, init));
        }""",
        [way, list(encoded(PHOTO))],
    )

    def press(*keys):
        for key in keys:
            editor.page.keyboard.press(key)
        return editor.discs()

    assert editor.discs() == [True, False]
    assert press(*["Shift+ArrowRight"] * 5, "Enter") == [True, True]
    assert press("Control+z") == [True, False]
    assert press("4", "Enter", "Shift+ArrowUp", "Escape") == [True, False]
    assert press("Enter", "Shift+ArrowDown", "Shift+ArrowLeft", "Enter") == [True, True]


def test_by_touch_on_a_phone_a_pinch_zooms_and_marks_nothing(tab, finder):
    editor = tab(**PHONE).open()
    page = editor.page
    session = page.context.new_cdp_session(page)

    def touch(*steps):
        for number, points in enumerate([*steps, []]):
            kind = "touchEnd" if not points else "touchMove" if number else "touchStart"
            fingers = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    for control in page.locator("#tools input, .actions button, #zoom button").all():
        box = control.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 340 and box["width"] >= 30
    page.get_by_label("Keep brush").tap()
    (x, y), width = editor.at(RIGHT), page.locator("#background").bounding_box()["width"]
    touch([(x - 20, y), (x + 20, y)], [(x - 40, y), (x + 40, y)])
    assert page.locator("#background").bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)
    assert editor.at(RIGHT) == pytest.approx((x, y), abs=3) and page.is_disabled("#undo")
    touch([(x - 30, y)], [(x + 30, y)])
    assert editor.discs() == [True, True]
    page.get_by_label("Drop click").tap()
    page.touchscreen.tap(*editor.at((0.6, 0.45)))
    editor.settle()
    assert finder.prompts.drop[0] == pytest.approx((0.6 * 192, 0.45 * 96), abs=1.5)


def test_the_api_page_sends_a_form(tab, tmp_path):
    page = tab("/docs").page
    form = page.locator("form", has_text="/v1/cutout")
    form.locator("[name=image]").set_input_files(save(tmp_path / "a.png", PHOTO))
    form.locator("[name=keep]").fill("38,43 134,43")
    form.get_by_role("button", name="Send").click()
    expect(form.locator("output img")).to_have_js_property("naturalWidth", 192)


def test_with_the_real_segmenters(browser, serve, tmp_path_factory):
    photo, regions = still_life()
    url = serve(load_matter(weights_dir=shared_weights(tmp_path_factory)))
    with browser.new_context() as context:
        editor = Editor(context.new_page())
        editor.page.goto(url)
        editor.open(encoded(photo)).mark("Box", (0.1, 0.27), (0.48, 0.78))
        assert iou(editor.alpha(), regions["ball"]) > 0.9
        editor.mark("Keep click", (0.83, 0.25))
        assert iou(editor.alpha(), regions["ball"] | regions["apart"]) > 0.9
