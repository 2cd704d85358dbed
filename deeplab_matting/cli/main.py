"""Picks the command, parses its flags, and turns a user's error into one line."""

import importlib
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from absl import flags

from deeplab_matting.batch.memory import OUT_OF_MEMORY, is_out_of_memory
from deeplab_matting.cli import process
from deeplab_matting.errors import InputError

COMMANDS = {
    "demo": "cut out a bundled photo",
    "cutout": "cut out a photo, or a folder of photos",
    "download": "fetch and convert the segmenters ahead of use",
    "serve": "cut out photos over HTTP, with a page for the hard ones",
    "evaluate": "score methods, models or predictions on a data set",
    "sensitivity": "measure error against the width of the trimap",
    "study": "build a side-by-side preference test, or tally its choices",
    "quality": "score composites with a NIMA model",
    "tables": "gather evaluated runs into the paper's Tables 1 to 3",
    "prepare": "write training records",
    "train": "train a model",
    "export": "turn a checkpoint into a model that `cutout --model` runs",
}
_HELP_FLAGS = {"-h", "--help", "-help", "--helpfull", "--helpshort"}


class _Notices(logging.Handler):
    """Gives each message a line of its own, clear of any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        label = "notice: " if record.levelno >= logging.WARNING else ""
        tqdm.write(label + self.format(record), sys.stderr)


def main() -> None:
    if not os.environ.get("DEEPLAB_MATTING_DEBUG"):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        warnings.simplefilter("ignore")
        # A training job's log should keep whatever a driver or a dying worker has to say.
        if sys.argv[1:2] != ["train"]:
            process.mute_native_libraries()
    process.reuse_freed_memory()
    process.collect_garbage_rarely()
    log = logging.getLogger("deeplab_matting")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    sys.exit(run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    if not arguments or arguments[0] in {*_HELP_FLAGS, "help"}:
        print("usage: deeplab-matting <command> [--flag=value ...] [--help]\n")
        print("\n".join(f"  {name:<12} {summary}" for name, summary in COMMANDS.items()))
        return 0
    name = arguments[0]
    try:
        if name not in COMMANDS:
            raise InputError(f"Unknown command {name}; choose from {', '.join(COMMANDS)}.")
        command = importlib.import_module(f"deeplab_matting.cli.{name}")
        values = flags.FlagValues()
        command.define_flags(values)
        if _HELP_FLAGS.intersection(arguments):
            _print_help(command, values)
            return 0
        _parse(values, arguments)
        return command.run(values) or 0
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        if error.name not in ("official", "orbit"):
            raise
        print(
            f"error: `{name}` needs tf-models-official, which cannot be installed on Windows; "
            "use WSL 2 there, or elsewhere `pip install tf-models-official`.",
            file=sys.stderr,
        )
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        print(f"error: {OUT_OF_MEMORY}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _parse(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    advice = f"see `deeplab-matting {arguments[0]} --help`."
    try:
        stray = values(arguments)[1:]
    except flags.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        if "must have a value other than None" in cause:
            cause = f"{cause.split()[1].removesuffix('=None:')} is required"
        raise InputError(f"{cause}; {advice}") from None
    if stray:
        raise InputError(f"Unexpected argument {stray[0]}; {advice}")


def _print_help(command: ModuleType, values: flags.FlagValues) -> None:
    print(f"{command.__doc__}\n")
    for name in values:
        flag = values[name]
        default = "" if flag.default in (None, False, "", []) else f" (default: {flag.default})"
        summary = flag.help.split(";\n    repeat")[0]
        print(f"  --{name}\n{flags.text_wrap(summary + default, 96, '      ')}")
