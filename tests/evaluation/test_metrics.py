import csv

import numpy as np
import pytest

from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.evaluation.entrants import read_prediction
from deeplab_matting.evaluation.metrics import alpha_errors, foreground_errors


def test_the_vector_that_adobes_code_was_run_on():
    y, x = np.mgrid[:48, :64]
    truth = np.clip(12 * (x - 20) + 2 * (y - 24), 0, 255)
    alpha = np.clip(truth + 9 * ((7 * x + 13 * y) % 11 - 5), 0, 255)
    alpha[8:14, 15:19] = 200
    trimap = np.select([x < 14, x < 48], [0, 128], 255)
    expected = {"sad": 0.1389529, "mse": 18.32793, "grad": 0.1428764, "conn": 0.1280745}
    assert alpha_errors(*map(np.uint8, (alpha, truth, trimap))) == pytest.approx(expected, rel=1e-5)


def test_real_mattes_score_as_in_adobes_code(third_party):
    cases = open_dataset(third_party / "data" / "alphamatting").cases
    folder = third_party / "reference" / "metrics"
    rows = list(csv.reader((folder / "expected.tsv").read_text().splitlines()[1:], delimiter="\t"))
    assert rows
    for name, *expected in rows:
        case = cases[name]()
        errors = alpha_errors(
            read_prediction(folder / f"{name}.png", case.photo).alpha, case.alpha, case.trimap
        )
        assert list(errors.values()) == pytest.approx(list(map(float, expected)), rel=1e-4)


@pytest.mark.parametrize("label", [0, 128])
def test_degenerate_mattes_score_zero_against_themselves(label):
    blank = np.zeros((5, 5), np.uint8)
    assert set(alpha_errors(blank, blank, blank + label).values()) == {0}


def test_foreground_errors_sum_channels_over_the_unknown_region():
    trimap = np.uint8([[0, 128, 128, 255]])
    errors = foreground_errors(np.full((1, 4, 3), 0.5), np.full((1, 4, 3), 0.4), trimap)
    assert errors == pytest.approx({"foreground_sad": 0.0006, "foreground_mse": 10})
