"""Where the files under test are, and what the Dockerfile says."""

import json
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/qingyu"
ROLES = ("scorer", "detector", "notifier", "dashboard")


def instructions(stage, keyword):
    """The arguments of each such instruction in one stage of the Dockerfile."""
    found, current = [], None
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        word, _, arguments = line.partition(" ")
        if word == "FROM":
            current = arguments.split()[-1]
        elif (current, word) == (stage, keyword):
            found.append(arguments)
    return found


def image_entry_point():
    return json.loads(*instructions("runtime", "ENTRYPOINT"))


def image_variables():
    pairs = (pair for line in instructions("runtime", "ENV") for pair in shlex.split(line))
    return dict(pair.split("=", 1) for pair in pairs if pair.startswith("QINGYU_"))
