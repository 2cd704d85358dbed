from deeplab_matting import load_matter
from deeplab_matting.exporting.export import ExportOptions, export_model
from tests.support import TINY, seeded_network


def test_overwriting_an_export_keeps_what_the_user_added(tmp_path, scene):
    network = seeded_network(**TINY, context_encoder=False, foreground_decoder=False)
    export_model(network, tmp_path / "m")
    warm_up = tmp_path / "m" / "assets.extra" / "tf_serving_warmup_requests"
    warm_up.write_text("mine")
    export_model(network, tmp_path / "m", ExportOptions("tflite", overwrite=True))
    files = {path.name for path in (tmp_path / "m").rglob("[!.]*") if path.is_file()}
    assert files == {"matting.json", "model.tflite", warm_up.name}
    assert load_matter(model=tmp_path / "m")(*scene[:2]).alpha.shape == scene.alpha.shape
