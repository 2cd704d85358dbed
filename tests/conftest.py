import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import scene as make_scene
from tests.support import write_case

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def third_party():
    """Files that we may not redistribute; see docs/architecture.md."""
    folder = Path(os.environ.get("MATTING_TEST_DATA", "/nonexistent"))
    if not (folder / "data" / "alphamatting").is_dir():
        pytest.skip("MATTING_TEST_DATA does not name the third-party test data")
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def scene():
    return make_scene()


@pytest.fixture
def dataset(tmp_path):
    for seed, name in enumerate(["a", "b", "c"]):
        write_case(tmp_path / "dataset", name, make_scene(seed=seed))
    return tmp_path / "dataset"


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    from deeplab_matting.data.prepare import Preparation, PrepareOptions

    folder = str(tmp_path_factory.mktemp("records"))
    options = PrepareOptions(synthetic=8, patch_size=96, shards=2, validation_share=0.25)
    assert not any(Preparation(options, folder))
    return folder


@pytest.fixture
def command(capsys):
    """Run a command in this process. Flags are keywords; the result is (status, out, err)."""
    from deeplab_matting.cli.main import run

    def call(name, *arguments, **flags):
        capsys.readouterr()
        status = run([name, *arguments, *(f"--{flag}={value}" for flag, value in flags.items())])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def refused(command):
    """Run a command that must fail with a single line, and return the line."""

    def call(name, *arguments, **flags):
        status, _, error = command(name, *arguments, **flags)
        assert status == 1
        assert error.startswith("error: ") and error.count("\n") == 1, error
        return error

    return call
