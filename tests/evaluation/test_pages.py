"""The report and the study, in a real browser."""

import base64
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation import report
from deeplab_matting.evaluation.rendering import fit_page
from deeplab_matting.evaluation.report import write_report
from deeplab_matting.evaluation.study import study_page, tally
from tests.support import save, write_case

HOSTILE = "<img src=x onerror=alert(1)>'\"&#%"


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 700})
    page, problems = context.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or problems.append(r)
    )
    yield page
    context.close()
    assert not problems


def wait_for_pictures(page):
    page.wait_for_function("[...document.images].every((i) => i.complete && i.naturalWidth === 64)")
    return page.locator("figure").count()


def test_the_report_sorts_flips_zooms_and_escapes(page, command, dataset, tmp_path, scene):
    write_case(dataset, HOSTILE, scene._replace(alpha=scene.alpha**3))
    shutil.copytree(dataset / "alpha", tmp_path / "<b>theirs")
    command(
        "evaluate",
        dataset=dataset,
        method="sparse",
        predictions=tmp_path / "<b>theirs",
        output_dir=tmp_path,
    )
    page.goto((tmp_path / "report.html").as_uri())
    assert wait_for_pictures(page) == 6
    assert "thousands" in page.inner_text("#protocol") and "<b>theirs" in page.inner_text(
        "#summary"
    )

    sad = page.get_by_label("sparse SAD")
    sad.click()
    assert page.locator("#images td").first.inner_text() == HOSTILE
    sad.click()
    page.locator("#images td.name").last.click()
    assert page.inner_text("#current").startswith(HOSTILE)
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#methods [aria-pressed=true]") == "<b>theirs"
    assert page.get_attribute("#alpha img", "src").endswith("0-1-alpha.png")
    page.click("#photo .frame")
    page.click("button:text-is('black')")
    assert page.eval_on_selector("#error img", "(i) => getComputedStyle(i).transform").startswith(
        "matrix(5,"
    )
    assert (
        page.eval_on_selector("#cutout .frame", "(f) => getComputedStyle(f).backgroundColor")
        == "rgb(0, 0, 0)"
    )
    assert wait_for_pictures(page) == 6


def test_photos_without_truth_get_pictures_alone(page, command, dataset, tmp_path):
    shutil.rmtree(dataset / "alpha")
    assert command("evaluate", dataset=dataset, output_dir=tmp_path)[0] == 0
    page.goto((tmp_path / "report.html").as_uri())
    assert wait_for_pictures(page) == 4
    assert page.locator("#summary td").count() == 0


def test_a_thousand_images_load_one_images_pictures(page, tmp_path):
    images = [{"name": f"</script>{k}", "sad": k % 97} for k in range(1000)]
    methods = {"m": {"mean": {"sad": 48}, "images": images}}
    write_report(tmp_path, {"dataset": "d", "trimaps": "t", "units": "u", "methods": methods})
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_label("m SAD").click()
    assert page.locator("#images tbody tr").count() == 1000 and page.locator("img").count() == 6
    assert page.locator("#images td").nth(1).inner_text() == "96.00"
    expect(page.locator("#missing")).to_contain_text("report_files")


def test_a_scripted_study_is_tallied(page, command, dataset, tmp_path, scene):
    for name in "abc":
        save(tmp_path / "rival" / f"{name}.png", scene.trimap)
    command(
        "study",
        dataset=dataset,
        method="sparse",
        predictions=tmp_path / "rival",
        output_dir=tmp_path,
    )
    showing_ours = "data.trials.some((trial) => trial.results[0] === byId('picture').src)"
    page.goto((tmp_path / "study.html").as_uri())
    for participant, votes in enumerate([[True, True, True], [True, False, False]]):
        for prefers_ours in votes:
            assert "sparse" not in page.inner_text("body") and "rival" not in page.inner_text(
                "body"
            )
            page.keyboard.press("ArrowRight")
            assert page.is_disabled("#choose")
            page.click("text=Result B")
            if page.evaluate(showing_ours) != prefers_ours:
                page.keyboard.press("ArrowLeft")
            page.keyboard.press("Enter")
            page.reload()
        with page.expect_download() as download:
            page.click("#save")
        for copy in ("", " (1)"):
            download.value.save_as(tmp_path / "choices" / f"{participant}{copy}.json")
        page.click("#restart")

    row = command("study", choices=tmp_path / "choices", output_dir=tmp_path)[1].splitlines()[-1]
    cells = [cell.strip() for cell in row.split("|")[1:-1]]
    assert cells == ["sparse", "rival", "2", "66.67%", "47.14%"]
    assert tally((tmp_path / "choices").iterdir())[0].deviation == pytest.approx(2**0.5 / 3)

    sides = set()
    for _ in range(12):
        page.evaluate("localStorage.clear()")
        page.reload()
        sides |= set(page.evaluate("state.trials.map((trial) => trial.order[0])"))
    assert sides == {0, 1}


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def picture_box(page, panel):
    """Where the zoomed picture's element lies: x, y, width and height."""
    return page.locator(f"{panel} img").bounding_box()


def is_uncovered(page, selector):
    """Whether the element's middle is on the screen, with nothing over it."""
    return page.eval_on_selector(
        selector,
        """(element) => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }""",
    )


@pytest.fixture
def open_report(page, tmp_path, scene):
    """Sixty images. `ours` gets worse down the list, and `theirs` better."""

    def open_page(key="sad", scale=1, **extras):
        values = {"ours": range(60), "theirs": range(60, 0, -1)}
        methods = {
            name: {
                "mean": {key: scale * np.mean(scores)},
                "images": [{"name": f"n{k}", key: scale * v} for k, v in enumerate(scores)],
            }
            for name, scores in values.items()
        }
        del methods["theirs"]["images"][30][key]
        results = [f"{m}-{kind}.png" for m in (0, 1) for kind in ("alpha", "cutout", "error")]
        for name in ("photo.jpg", "trimap.png", "truth.png", *results):
            save(tmp_path / "report_files" / f"0-{name}", scene.image)
        summary = {"dataset": "d", "trimaps": "t", "units": "u", "methods": methods}
        write_report(tmp_path, summary | extras)
        page.goto((tmp_path / "report.html").as_uri())
        wait_for_pictures(page)

    return open_page


def test_the_first_screen_shows_results(page, open_report):
    open_report()
    for part in ("#cutout", "#alpha", "#error", "#summary", "#images [aria-current]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator("#alpha .frame").bounding_box()["height"] > 200
    page.set_viewport_size({"width": 360, "height": 700})
    assert is_uncovered(page, "#cutout")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_zoom_keeps_its_spot_until_it_is_panned(page, open_report):
    open_report()
    before = picture_box(page, "#photo")
    x, y = round(before["x"]) + 90, round(before["y"]) + 100
    page.mouse.click(x, y)
    zoomed = picture_box(page, "#photo")
    assert (x - zoomed["x"], y - zoomed["y"]) == pytest.approx(
        (5 * (x - before["x"]), 5 * (y - before["y"])), abs=1
    )
    page.mouse.move(x + 300, 20, steps=5)
    page.click("#methods >> text=theirs")
    wait_for_pictures(page)
    assert picture_box(page, "#photo") == zoomed

    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 40, y, steps=3)
    page.mouse.up()
    dragged = picture_box(page, "#photo")
    assert dragged == pytest.approx(zoomed | {"x": zoomed["x"] - 40}, abs=0.1)
    press(page, "Shift+ArrowRight Shift+ArrowDown")
    panned = picture_box(page, "#photo")
    assert panned["x"] < dragged["x"] and panned["y"] < dragged["y"]
    assert page.inner_text("#current") == "n0 · theirs"
    press(page, "Shift+ArrowLeft " * 15)
    assert picture_box(page, "#photo")["x"] == pytest.approx(before["x"], abs=1)
    press(page, "0")
    assert picture_box(page, "#photo") == before


def test_a_sort_by_keyboard_shows_and_names_its_method(page, open_report):
    open_report()
    page.get_by_label("theirs SAD").focus()
    press(page, "Enter Enter")
    assert page.inner_text("#current") == "n59 · theirs"
    assert page.inner_text("#alpha figcaption") == "Alpha · theirs"
    assert page.get_attribute("#alpha img", "src").endswith("59-1-alpha.png")
    assert page.locator("#images td.name").last.inner_text() == "n30"  # it has no score
    page.locator("#images tbody tr").nth(2).locator("td").nth(1).click()
    assert page.inner_text("#current") == "n57 · ours"


def test_the_selected_row_stays_in_view(page, open_report):
    open_report()
    for keys in ("ArrowUp", "ArrowUp " * 25, "ArrowDown " * 26):
        press(page, keys)
        assert is_uncovered(page, "#images [aria-current]")
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "ArrowUp")
    assert page.evaluate("scrollY") == 0


def test_no_control_swallows_the_arrows(page, open_report):
    open_report()
    controls = page.locator("button, select, input").all()
    assert len(controls) > 8
    for number, control in enumerate(controls, 1):
        control.focus()
        press(page, "ArrowDown ArrowRight")
        assert page.inner_text("#current") == f"n{number} · {['ours', 'theirs'][number % 2]}"


def test_higher_is_better_for_iou(page, open_report, monkeypatch):
    monkeypatch.setattr(report, "LABELS", {"sad": "SAD", "mae": "MAE", "iou": "IoU"})
    open_report("iou", scale=0.001)
    assert page.locator("#summary th").all_inner_texts() == ["Mean", "IoU"]
    assert page.locator("#summary .best").all_inner_texts() == ["0.0305"]
    protocol = page.inner_text("#protocol")
    assert "higher for IoU" in protocol and "Adobe" not in protocol
    page.get_by_label("theirs IoU").click()
    assert page.inner_text("#current") == "n59 · theirs"  # the worst comes first


def test_the_header_says_when_light_was_linear(page, open_report):
    for linear_light in (False, True):
        open_report(linear_light=linear_light)
        assert ("coverage in linear light" in page.inner_text("#protocol")) == linear_light


def test_a_shrunk_cutout_has_no_fringe_of_hidden_colour():
    cutout = np.tile(np.uint8([[255, 0, 0, 255], [0, 255, 0, 0]]), (4, 2, 1))
    assert np.abs(fit_page(cutout, 2) - np.array([255, 0, 0, 128])).max() <= 2


VOTE_A, VOTE_B = "ArrowLeft ArrowLeft Enter ", "ArrowRight ArrowRight Enter "


@pytest.fixture
def study(page, tmp_path, scene):
    """A study of three trials, open at the first."""
    picture = save(tmp_path / "picture.png", scene.image).read_bytes()
    url = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    trials = [{"source": url, "results": [url, url]}] * 3
    (tmp_path / "study.html").write_bytes(study_page(trials, ["ours", "theirs"]))
    page.goto((tmp_path / "study.html").as_uri())
    return page


def download(page, path, button="#save"):
    with page.expect_download() as saving:
        page.click(button)
    saving.value.save_as(path)
    return json.loads(path.read_text())


def test_enter_presses_the_focused_button(study):
    press(study, VOTE_A + "ArrowRight ArrowRight")
    for button, shown in (("Result B", "Result B"), ("Result A", "Result A"), ("+", "Result A")):
        study.focus(f"button:text-is('{button}')")
        press(study, "Enter")
        assert study.inner_text("#status").strip() == "2 of 3"
        assert study.inner_text("[aria-pressed=true]") == shown
    study.focus("#back")
    press(study, "Enter")
    assert study.inner_text("#count") == "1 of 3"


def test_back_shows_the_earlier_choice_and_loses_none(study):
    press(study, VOTE_A + VOTE_B)
    for chosen in ("Result B", "Result A"):
        study.click("#back")
        assert study.inner_text("[aria-pressed=true]") == chosen
        assert chosen in study.inner_text("#chosen")
    for _ in range(3):  # held down, so it counts once
        study.keyboard.down("Enter")
    assert study.inner_text("#status") == "2 of 3 You chose Result B."
    study.click("#next")
    assert study.inner_text("#count") == "3 of 3" and study.is_disabled("#next")


def test_saving_keeps_the_answers_and_the_last_can_be_corrected(study, tmp_path):
    press(study, VOTE_A * 3)
    files = [tmp_path / "first.json", tmp_path / "corrected.json"]
    first = download(study, files[0])
    study.reload()
    assert download(study, files[0]) == first
    study.click("#review")
    press(study, "ArrowRight Enter")
    assert "Save again" in study.inner_text("#saved") and study.is_hidden("#restart")
    corrected = download(study, files[1])
    preferred = [choice["preferred"] for choice in first["choices"]]
    preferred[-1] ^= 1
    assert [choice["preferred"] for choice in corrected["choices"]] == preferred
    for either_order in (files, files[::-1]):
        assert tally(either_order) == [("ours", "theirs", 1, preferred.count(0) / 3, None)]

    study.click("#restart")
    press(study, VOTE_B * 3)
    assert download(study, tmp_path / "next.json")["participant"] != first["participant"]
    assert download(study, tmp_path / "again.json", "#earlier button") == corrected


@pytest.mark.parametrize("is_told", [True, False])
def test_a_second_tab_never_overwrites_the_first(study, is_told):
    second = study.context.new_page()
    second.goto(study.url)
    if not is_told:  # as when the browser has frozen the tab
        second.evaluate("removeEventListener('storage', catchUp)")
    press(study, VOTE_A * 2)
    if not is_told:
        second.wait_for_function("JSON.parse(localStorage[storageKey]).choices.length === 2")
        press(second, VOTE_B)
    expect(second.locator("#count")).to_have_text("3 of 3")
    press(second, VOTE_B)
    study.click("#review")
    for chosen in "BA":
        assert study.inner_text("#chosen") == f"You chose Result {chosen}."
        study.click("#back")
    assert study.inner_text("#chosen") == "You chose Result A."


def test_the_study_zooms_the_same_spot_of_every_view(study):
    study.set_viewport_size({"width": 360, "height": 700})
    wait_for_pictures(study)
    whole = picture_box(study, "#stage")
    assert whole["y"] + whole["height"] <= 700 and whole["height"] > 300
    study.click(".frame", position={"x": 100, "y": 200})
    zoomed = picture_box(study, "#stage")
    assert zoomed["width"] == pytest.approx(5 * whole["width"])
    press(study, "ArrowRight")
    study.click("text=Result B")
    assert picture_box(study, "#stage") == zoomed
    press(study, "Enter")
    assert picture_box(study, "#stage") == whole


def test_a_study_works_where_the_browser_stores_nothing(study, tmp_path):
    study.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw 0; } })")
    study.reload()
    assert study.is_visible("#unstored")
    press(study, VOTE_A * 3)
    assert len(download(study, tmp_path / "choices.json")["choices"]) == 3


def test_a_study_begun_without_revisions_is_resumed(study, tmp_path):
    trials = [{"trial": trial, "order": [1, 0]} for trial in (2, 0, 1)]
    begun = {"participant": "1-2", "trials": trials, "choices": [{"trial": 2, "preferred": 1}]}
    study.evaluate("(text) => (localStorage[storageKey] = text)", json.dumps(begun))
    study.reload()
    press(study, VOTE_B * 2)
    download(study, tmp_path / "choices.json")
    assert tally([tmp_path / "choices.json"]) == [("ours", "theirs", 1, 2 / 3, None)]


def test_files_without_revisions_tally_and_odd_votes_are_refused(tmp_path):
    file = tmp_path / "choices.json"
    text = (
        '{"format_version":1,"study":"5d41","methods":["a","b"],"participant":"1-2",'
        '"choices":[{"trial":1,"preferred":0},{"trial":0,"preferred":1}]}'
    )
    file.write_text(text)
    assert tally([file]) == [("a", "b", 1, 0.5, None)]
    file.write_text(text.replace('"preferred":0', '"preferred":"a"'))
    with pytest.raises(InputError, match="not a file of saved choices"):
        tally([file])
