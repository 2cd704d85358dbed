"""Time and peak memory of a whole process, for the benchmark scripts."""

import json
import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    """Wall-clock time, and peak resident memory."""

    seconds: float
    gigabytes: float


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    """Resident memory of this process or, with RUSAGE_CHILDREN, of its largest ended child."""
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure_process(command: list[str], environment: dict[str, str] | None = None) -> Usage:
    """Run `command` to its end, with `environment` added. If it fails, so does the benchmark."""
    # A child's peak memory starts at its parent's, so this small script does the measuring.
    result = subprocess.run(
        [sys.executable, __file__, *command],
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise SystemExit(result.stderr)
    return Usage(*json.loads(result.stdout))


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
    print(json.dumps([time.perf_counter() - start, peak_gigabytes(resource.RUSAGE_CHILDREN)]))
