import os

from deeplab_matting.imaging.drafts import clear_abandoned_drafts, draft_in
from tests.support import python


def test_only_a_dead_writers_drafts_are_cleared(tmp_path):
    script = """
import os, pathlib
from deeplab_matting.imaging.drafts import draft_in
with draft_in(pathlib.Path()) as draft:
    draft.mkdir()
    os._exit(9)
"""
    assert python("-c", script, cwd=tmp_path).returncode == 9
    (tmp_path / ".mine.partial").touch()
    with draft_in(tmp_path) as live:
        live.touch()
        assert len(os.listdir(tmp_path)) == 3
        clear_abandoned_drafts(tmp_path)
        assert set(os.listdir(tmp_path)) == {".mine.partial", live.name}
