"""Tables 1 to 3 of Hou & Liu, with measured scores beside the figures that they published."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from deeplab_matting.evaluation import markdown
from deeplab_matting.evaluation.metrics import LABELS


class Published(NamedTuple):
    """On Composition-1k."""

    design: str
    alpha: tuple[float, float, float, float | None]
    foreground: tuple[float, float] | None = None


MODELS = {
    "model1": Published("ME, Deep Image Matting loss", (49.1, 13.4, 26.7, 49.8)),
    "model2": Published("ME, Laplacian loss", (43.9, 11.8, 20.6, 41.6)),
    "model3": Published("ME + CE", (35.8, 8.2, 17.3, 33.2)),
    "model4": Published("3 + feature loss", (38.8, 9.0, 19.0, 36.0)),
    "model5": Published("4 + augmentation", (71.3, 23.6, 38.8, 72.0)),
    "model6": Published("4 + colour losses", (38.0, 8.8, 16.9, 35.4), (61.72, 3.24)),
    "model7": Published("6 + augmentation", (84.1, 29.1, 39.2, None), (94.41, 8.67)),
    "model8": Published("7 without re-JPEG", (55.1, 15.5, 24.6, 54.7), (73.79, 4.96)),
    "model9": Published("7 without blur", (69.1, 23.5, 39.6, 69.1), (85.8, 7.10)),
    "model2_deeper": Published("ME, deeper", (43.7, 11.0, 21.2, 42.6)),
    "closed_form": Published("Levin et al.", (168.1, 91.0, 126.9, 167.9), (254.15, 40.89)),
}
_MILLIONS_OF_PARAMETERS = {"model2": 54.0, "model2_deeper": 117.0, "model3": 107.5}
_ALPHA, _FOREGROUND = ["sad", "mse", "grad", "conn"], ["foreground_sad", "foreground_mse"]


def paper_tables(summaries: list[dict[str, Any]]) -> str:
    """Markdown. Runs match the paper's rows by name; other runs get rows of their own."""
    runs = [
        (name, f"{summary['dataset']}, {summary['trimaps']}", method["mean"])
        for summary in summaries
        for name, method in summary["methods"].items()
    ]
    others = [name for name in dict.fromkeys(name for name, _, _ in runs) if name not in MODELS]

    def table(
        published: dict[str, Sequence[float | None]], keys: list[str], extra: list[str]
    ) -> str:
        rows: list[list[markdown.Cell]] = []
        for name in [*published, *extra]:
            figures = " / ".join("-" if x is None else f"{x:g}" for x in published.get(name, []))
            measured = [
                (where, mean) for run, where, mean in runs if run == name and keys[0] in mean
            ]
            for where, mean in measured or ([("not run", {})] if name in published else []):
                design = MODELS[name].design if name in MODELS else None
                rows.append([name, design, where, *map(mean.get, keys), figures or None])
        labels = [LABELS[key] for key in keys]
        theirs = f"Published by Hou & Liu, on Composition-1k ({' / '.join(labels)})"
        return markdown.table(["Run", "Design", "Measured on", *labels, theirs], rows)

    alpha = {name: model.alpha for name, model in MODELS.items()}
    sizes = ", ".join(f"{name} {count} M" for name, count in _MILLIONS_OF_PARAMETERS.items())
    return "\n\n".join(
        [
            "## Table 1: alpha",
            table({k: v for k, v in alpha.items() if k != "model2_deeper"}, _ALPHA, others),
            "## Table 2: foreground (measured by an assumed convention)",
            table(
                {k: m.foreground for k, m in MODELS.items() if m.foreground}, _FOREGROUND, others
            ),
            "## Table 3: depth against context",
            table({name: alpha[name] for name in _MILLIONS_OF_PARAMETERS}, _ALPHA, []),
            f"Published parameter counts: {sizes}.\n",
        ]
    )
