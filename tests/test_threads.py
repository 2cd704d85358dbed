import os

import numpy as np
import pytest

from deeplab_matting.threads import in_chunks, together
from tests.support import ROOT, python


def test_calls_nest_deeper_than_there_are_threads():
    def leaves(depth):
        return sum(together(*[lambda: leaves(depth - 1)] * 3)) if depth else 1

    assert leaves(6) == 3**6


@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_chunks_cover_the_range_once(count):
    def visit(start, stop, visits):
        visits[start:stop] += 1

    visits = np.zeros(count, int)
    in_chunks(visit, count, visits)
    assert (visits == 1).all()


def test_a_helpers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        together(lambda: 1, lambda: 1 / 0)


def test_a_forked_worker_cuts_out_as_its_parent_does():
    script = """
import multiprocessing, deeplab_matting
from tests.support import scene
def alpha(_):
    return deeplab_matting.cutout(*scene()[:2]).alpha
own = alpha(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.map_async(alpha, [0]).get(60)[0] == own).all()
"""
    result = python("-c", script, cwd=ROOT)
    assert result.returncode == 0, result.stderr


def run_kernel(folder, cache):
    """Whether a new process found its kernel in the cache."""
    (folder / "package").mkdir(exist_ok=True)
    (folder / "package" / "adding.py").write_text(
        "from deeplab_matting.threads import kernel\nadd = kernel(lambda a, b: a + b)\n"
    )
    script = """
from package.adding import add
assert add(2, 3) == 5
print(len(add.stats.cache_hits))
"""
    homes = {"HOME": str(cache), "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    result = python("-Bc", script, cwd=folder, env=os.environ | homes)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout == "1\n"


def test_kernels_are_cached_away_from_the_source_and_survive_damage(tmp_path):
    cache = tmp_path / "cache"
    assert not run_kernel(tmp_path, cache)
    assert os.listdir(tmp_path / "package") == ["adding.py"]
    (index,), (code,) = cache.rglob("*.nbi"), cache.rglob("*.nbc")
    damaged = bytearray(code.read_bytes())
    damaged[500] ^= 1
    for file, content in [(code, damaged), (index, index.read_bytes()[:30])]:
        file.write_bytes(content)
        assert not run_kernel(tmp_path, cache)
    assert run_kernel(tmp_path, cache)


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    (tmp_path / "file").touch()
    assert not run_kernel(tmp_path, tmp_path / "file" / "home")


def test_the_python_api_prints_nothing():
    script = """
import deeplab_matting, os
from tests.support import scene
deeplab_matting.cutout(*scene()[:2])
os.write(2, b"still open")
"""
    result = python("-c", script, cwd=ROOT)
    assert (result.stdout, result.stderr) == ("", "still open")
