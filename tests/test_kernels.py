import os

from tests.support import python


def run_kernel(folder, cache):
    """Whether a new process found its kernel in the cache."""
    (folder / "package").mkdir(exist_ok=True)
    (folder / "package" / "adding.py").write_text(
        "from deeplab_matting.kernels import kernel\nadd = kernel(lambda a, b: a + b)\n"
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
