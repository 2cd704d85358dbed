"""Gather evaluated runs into the paper's Tables 1 to 3, beside its published figures."""

from pathlib import Path

from absl import flags

from deeplab_matting.errors import InputError


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string(
        "runs",
        None,
        "A folder that is searched for metrics.json. May be repeated.",
        values,
        required=True,
    )


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.evaluation.paper_tables import paper_tables
    from deeplab_matting.evaluation.scoring import METRICS_FILE, read_summary
    from deeplab_matting.imaging.files import list_files

    files = []
    for path in map(Path, values.runs):
        found = (
            [path]
            if path.is_file()
            else [file for file in list_files(path) if file.name == METRICS_FILE]
        )
        if not found:
            raise InputError(f"{path} holds no {METRICS_FILE}; run `evaluate` first.")
        files += found
    print(paper_tables([read_summary(file) for file in files]))
