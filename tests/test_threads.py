import threading

import numpy as np
import pytest

from deeplab_matting.threads import in_chunks, sized_for, together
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


def test_the_python_api_prints_nothing():
    script = """
import deeplab_matting, os
from tests.support import scene
deeplab_matting.cutout(*scene()[:2])
os.write(2, b"still open")
"""
    result = python("-c", script, cwd=ROOT)
    assert (result.stdout, result.stderr) == ("", "still open")


def test_a_small_job_stays_on_its_thread():
    def chunks(pixels):
        seen = []
        with sized_for(pixels):
            in_chunks(lambda *_: seen.append(threading.get_ident()), 1000)
        return seen

    assert chunks(100) == [threading.get_ident()] and len(chunks(10**6)) > 1
