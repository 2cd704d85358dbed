"""Score methods, models or any tool's predictions. Writes metrics.json and report.html."""

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import contest


def define_flags(values: flags.FlagValues) -> None:
    contest.define_flags(values)
    flags.DEFINE_enum(
        "guide",
        "trimap",
        ["trimap", "mask", "box", "click", "none"],
        "What the methods are given. All but the trimap are made from the true alpha, and are "
        "scored on the whole image.",
        values,
    )
    flags.DEFINE_bool(
        "report", True, "Write report.html and its pictures; --noreport skips them.", values
    )


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation import markdown, report, scoring
    from deeplab_matting.evaluation.metrics import LABELS
    from deeplab_matting.imaging.files import write_json

    pages = [report.REPORT_FILE, f"{report.PICTURES}/[0-9]*-*.[jp][pn]g"] if values.report else []
    folder = contest.result_folder(values, "evaluate", scoring.METRICS_FILE, *pages)
    dataset, entrants = contest.load(values, values.guide)
    with folder.draft() as draft:
        pictures = draft / report.PICTURES
        results = scoring.score_cases(dataset, entrants, pictures if values.report else None)
        summary = scoring.summarise(
            dataset, list(tqdm(results, total=len(dataset.cases), unit="image", delay=1))
        )
        write_json(draft / scoring.METRICS_FILE, summary, scoring.FORMAT_VERSION)
        if values.report:
            report.write_report(draft, summary)

    means = {name: method["mean"] for name, method in summary["methods"].items()}
    keys = [key for key in LABELS if any(key in mean for mean in means.values())]
    if keys:
        rows = [
            [name, *(_shown(key, mean.get(key)) for key in keys)] for name, mean in means.items()
        ]
        print(markdown.table(["Method", *(LABELS[key] for key in keys)], rows))
        print(f"\n{len(dataset.cases)} images. {summary['units']}.")
    else:
        print("The data set has no true alpha, so there are pictures but no scores.")
    print(f"Wrote {folder.path / (report.REPORT_FILE if values.report else scoring.METRICS_FILE)}")


def _shown(key: str, score: float | None) -> str | float | None:
    return f"{score:.4f}" if key in ("mae", "iou") else score
