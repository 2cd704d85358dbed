"""The small deployment: what it leaves out is not needed."""

import importlib.metadata

from tests.support import ROOT, python
from tools import runtime_requirements

WITHOUT_THE_REST = """
import sys
from tools.runtime_requirements import NOT_AT_RUNTIME
sys.modules.update(dict.fromkeys(NOT_AT_RUNTIME.values()))
import deeplab_matting.cli.serve, deeplab_matting.web.app, uvicorn
from deeplab_matting.methods.table import METHODS
from tests.support import scene
for method in METHODS:
    deeplab_matting.load_matter(method)
case = scene()
deeplab_matting.cutout(case.image, mask=case.alpha).encode("tif")
"""


def test_the_service_and_the_methods_need_nothing_that_is_left_out():
    result = python("-c", WITHOUT_THE_REST, cwd=ROOT)
    assert result.returncode == 0, result.stderr


def test_the_list_is_the_packages_own_and_pinned(monkeypatch, capsys):
    declared = ["huggingface_hub>=1", "pyvips[binary]>=3.0", "tensorflow<3", 'ruff; extra == "dev"']
    monkeypatch.setattr(importlib.metadata, "requires", lambda _: declared)
    runtime_requirements.main()
    assert capsys.readouterr().out == f"pyvips[binary]=={importlib.metadata.version('pyvips')}\n"
