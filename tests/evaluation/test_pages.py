"""The report and the study, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from deeplab_matting.evaluation.report import write_report
from tests.support import save, write_case

HOSTILE = "<img src=x onerror=alert(1)>'\"&#%"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, problems = browser.new_context(offline=True).new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or problems.append(r)
    )
    yield page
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

    sad = page.locator("#images th").nth(1)
    sad.click()
    assert page.locator("#images td").first.inner_text() == HOSTILE
    sad.click()
    page.locator("#images tbody tr").last.click()
    assert page.inner_text("#current").startswith(HOSTILE)
    page.keyboard.press("ArrowRight")
    assert page.inner_text("button[aria-pressed=true]") == "<b>theirs"
    assert page.get_attribute("#alpha img", "src").endswith("0-1-alpha.png")
    page.click("#photo .frame")
    page.select_option("#background", "black")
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
    page.locator("#images th").nth(1).click()
    assert page.locator("#images tbody tr").count() == 1000 and page.locator("img").count() == 6
    assert page.locator("#images td").nth(1).inner_text() == "96.00"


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
    for participant, votes in enumerate([[True, True, True], [True, False, False]]):
        page.goto((tmp_path / "study.html").as_uri())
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

    row = command("study", choices=tmp_path / "choices", output_dir=tmp_path)[1].splitlines()[-1]
    assert [cell.strip() for cell in row.split("|")[1:-1]] == [
        "sparse",
        "rival",
        "2",
        "66.67%",
        "0.47",
    ]

    sides = set()
    for _ in range(12):
        page.evaluate("localStorage.clear()")
        page.reload()
        sides |= set(page.evaluate("state.trials.map((trial) => trial.order[0])"))
    assert sides == {0, 1}
