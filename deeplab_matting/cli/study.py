"""The paper's user study. Give two entrants to build study.html, or --choices to tally it."""

from pathlib import Path

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import contest
from deeplab_matting.errors import InputError


def define_flags(values: flags.FlagValues) -> None:
    contest.define_flags(values)
    flags.DEFINE_string("choices", None, "A folder of the files that participants saved.", values)


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation import markdown, study
    from deeplab_matting.imaging.files import write_atomically

    if values.choices:
        preferences = study.tally(sorted(Path(values.choices).rglob("[!.]*.json")))
        if not preferences:
            raise InputError(f"{values.choices} holds no saved choices; check --choices.")
        header = ["Method", "Against", "Participants", "Mean preference rate", "Std"]
        rows = [
            [*row[:3], f"{row.mean:.2%}", None if row.deviation is None else f"{row.deviation:.2%}"]
            for row in preferences
        ]
        table = markdown.table(header, rows)
        with contest.result_folder(values, "tally", "table5.md").draft() as draft:
            write_atomically(draft / "table5.md", f"{table}\n".encode())
        print(table)
        return
    folder = contest.result_folder(values, "study", "study.html")
    dataset, entrants = contest.load(values)
    if len(entrants) != 2:
        raise InputError(
            "A study compares two entrants; give two of --method, --model and --predictions."
        )
    trials = list(
        tqdm(study.make_trials(dataset, entrants), total=len(dataset.cases), unit="image", delay=1)
    )
    with folder.draft() as draft:
        write_atomically(draft / "study.html", study.study_page(trials, list(entrants)))
    print(f"Wrote {folder.path / 'study.html'}; it needs no other file.")
