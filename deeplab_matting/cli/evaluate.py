"""Score methods, models or any tool's predictions. Writes metrics.json and report.html."""

from pathlib import Path

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import contest


def define_flags(values: flags.FlagValues) -> None:
    contest.define_flags(values)
    flags.DEFINE_bool(
        "report", True, "Write report.html and its pictures; --noreport skips them.", values
    )


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation import markdown, report, scoring
    from deeplab_matting.evaluation.metrics import LABELS
    from deeplab_matting.imaging.files import staged, write_json

    dataset, entrants = contest.load(values)
    folder = Path(values.output_dir)
    # Staged, so that a run that fails leaves an earlier report with its own pictures.
    with staged(folder / report.PICTURES) as pictures:
        pictures.mkdir()
        results = scoring.score_cases(dataset, entrants, pictures if values.report else None)
        summary = scoring.summarise(
            dataset, list(tqdm(results, total=len(dataset.cases), unit="image", delay=1))
        )
    write_json(folder / scoring.METRICS_FILE, summary, scoring.FORMAT_VERSION)
    if values.report:
        report.write_report(folder, summary)
    else:
        (folder / report.REPORT_FILE).unlink(missing_ok=True)
        (folder / report.PICTURES).rmdir()

    means = {name: method["mean"] for name, method in summary["methods"].items()}
    keys = [key for key in LABELS if any(key in mean for mean in means.values())]
    if keys:
        rows = [[name, *map(mean.get, keys)] for name, mean in means.items()]
        print(markdown.table(["Method", *(LABELS[key] for key in keys)], rows))
        print(f"\n{len(dataset.cases)} images. {scoring.UNITS}.")
    else:
        print("The data set has no true alpha, so there are pictures but no scores.")
    print(f"Wrote {folder / (report.REPORT_FILE if values.report else scoring.METRICS_FILE)}")
