"""Rate composites on new backgrounds with your NIMA SavedModel (the paper's Table 4)."""

import statistics

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import contest
from deeplab_matting.errors import InputError

_RANGES = {"-1..1": (-1.0, 1.0), "0..1": (0.0, 1.0), "0..255": (0.0, 255.0)}


def define_flags(values: flags.FlagValues) -> None:
    contest.define_flags(values)
    flags.DEFINE_string(
        "nima_model", None, "A SavedModel that gives ten probabilities.", values, required=True
    )
    flags.DEFINE_enum(
        "nima_range",
        None,
        list(_RANGES),
        "The pixel values that it expects.",
        values,
        required=True,
    )
    flags.DEFINE_string(
        "new_backgrounds", None, "A folder of photos to composite on.", values, required=True
    )
    flags.DEFINE_integer("composites", 5, "Backgrounds for each photo.", 1, flag_values=values)


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation import markdown
    from deeplab_matting.evaluation.quality import rate_composites
    from deeplab_matting.imaging.files import list_images, write_json
    from deeplab_matting.runtime.nima import Nima

    backgrounds = list_images(values.new_backgrounds)
    if not backgrounds:
        raise InputError(f"{values.new_backgrounds} holds no images; check --new_backgrounds.")
    folder = contest.result_folder(values, "quality", "quality.json")
    dataset, entrants = contest.load(values)
    nima = Nima(values.nima_model, _RANGES[values.nima_range])
    ratings = rate_composites(dataset, entrants, backgrounds, values.composites, nima)
    cases = list(tqdm(ratings, total=len(dataset.cases), unit="image", delay=1))

    scores = {name: [score for case in cases for score in case[name]] for name in entrants}
    spreads = {
        name: (statistics.fmean(row), statistics.pstdev(row)) for name, row in scores.items()
    }
    methods = {
        name: {"mean": mean, "std": std, "scores": scores[name]}
        for name, (mean, std) in spreads.items()
    }
    with folder.draft() as draft:
        write_json(draft / "quality.json", {"methods": methods}, version=1)
    print(
        markdown.table(
            ["Method", "Mean score", "Std"], [[name, *row] for name, row in spreads.items()]
        )
    )
