"""Time and peak memory of a whole process, for the benchmark scripts."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_STOPWATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
peak *= 1 if sys.platform == "darwin" else 1024
print(json.dumps([time.perf_counter() - start, peak / 1e9]))
"""


class Usage(NamedTuple):
    seconds: float
    gigabytes: float


def measure_process(command: list[str], environment: dict[str, str] | None = None) -> Usage:
    result = subprocess.run(
        [sys.executable, "-c", _STOPWATCH, *command],
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise SystemExit(result.stderr)
    return Usage(*json.loads(result.stdout))
