"""Measure error against the trimap's width (the paper's Figure 5), as a table and a plot."""

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import contest
from deeplab_matting.errors import InputError


def define_flags(values: flags.FlagValues) -> None:
    contest.define_flags(values)
    flags.DEFINE_list("dilations", "1,4,7,10,13,16,19", "Radii in pixels.", values)


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation import markdown, scoring, sensitivity
    from deeplab_matting.imaging.files import write_atomically, write_json

    if values.predictions:
        raise InputError("--predictions were made for one trimap; give --method or --model.")
    if not values.dilations or not all(radius.isdecimal() for radius in values.dilations):
        raise InputError("--dilations must be whole numbers, such as 1,4,7.")
    folder = contest.result_folder(values, "sensitivity", "sensitivity.json", "sensitivity.png")
    dataset, entrants = contest.load(values)
    radii = sorted(set(map(int, values.dilations)))
    means: dict[str, list[scoring.Scores]] = {name: [] for name in entrants}
    for radius in tqdm(radii, unit="dilation", delay=1):
        results = list(
            scoring.score_cases(sensitivity.with_dilated_trimaps(dataset, radius), entrants)
        )
        for name in entrants:
            means[name].append(scoring.mean_scores([result[name] for result in results]))

    sads = {name: [mean["sad"] for mean in row] for name, row in means.items()}
    with folder.draft() as draft:
        fields = {"units": scoring.UNITS, "dilations": radii, "mean": means}
        write_json(draft / "sensitivity.json", fields, version=1)
        write_atomically(draft / "sensitivity.png", sensitivity.plot(radii, sads))
    print(
        markdown.table(
            ["SAD at", *(f"{radius} px" for radius in radii)],
            [[name, *row] for name, row in sads.items()],
        )
    )
    print(f"\nWrote {folder.path / 'sensitivity.png'}")
