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
        table = markdown.table(
            header, [[*row[:3], f"{row.mean:.2%}", row.deviation] for row in preferences]
        )
        write_atomically(Path(values.output_dir, "table5.md"), f"{table}\n".encode())
        print(table)
        return
    dataset, entrants = contest.load(values)
    if len(entrants) != 2:
        raise InputError(
            "A study compares two entrants; give two of --method, --model and --predictions."
        )
    trials = list(
        tqdm(study.make_trials(dataset, entrants), total=len(dataset.cases), unit="image", delay=1)
    )
    page = Path(values.output_dir, "study.html")
    write_atomically(page, study.study_page(trials, list(entrants)))
    print(f"Wrote {page}; it needs no other file.")
