"""The time and memory of some Python, in a fresh process. As a script, it is that process."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RESULT = "cost.json"


class Cost(NamedTuple):
    cpu_s: float  #: user and system, of every thread and child
    wall_s: float
    peak_mb: float  #: of the largest process, setup included


def measure(setup, call, folder):
    """Run `setup` and then `call` in `folder`. Only the call is timed."""
    # A process inherits its parent's peak memory, so a shell stands between.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-m", __name__, setup, call]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{call}\n{done.stderr}")
    return Cost(*json.loads((folder / RESULT).read_text()))


def measure_command(line, folder):
    """A line of shell, in which `earpost` is that of this Python."""
    script = f'earpost() {{ "$0" -m earpost "$@"; }}; {line}'
    call = f"subprocess.run({['sh', '-ec', script, sys.executable]!r}, check=True)"
    return measure("import subprocess", call, folder)


def _so_far():
    used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(each.ru_maxrss for each in used) / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(sum(each.ru_utime + each.ru_stime for each in used), time.monotonic(), peak)


def _main(setup, call):
    names = {"Path": Path}
    exec(setup, names)
    start = _so_far()
    exec(call, names)
    if "joblib" in sys.modules:  # A worker's time is counted only once it has ended.
        sys.modules["joblib"].externals.loky.get_reusable_executor(reuse=True).shutdown()
    end = _so_far()
    cost = Cost(end.cpu_s - start.cpu_s, end.wall_s - start.wall_s, end.peak_mb)
    Path(RESULT).write_text(json.dumps(cost))


if __name__ == "__main__":
    _main(*sys.argv[1:])
