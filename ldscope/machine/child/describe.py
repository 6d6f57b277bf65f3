"""Prints the facts about the interpreter that runs it."""

import json
import os
import sys

MYPY = False
if MYPY:
    from typing import Any


def text(value):
    # type: (Any) -> Any
    """POSIX names are bytes, and travel as Latin-1 so that none is lost."""
    if os.name == "nt":
        return value.decode("mbcs") if isinstance(value, bytes) else value
    return (value if isinstance(value, bytes) else os.fsencode(value)).decode("latin-1")


def start_variables():
    # type: () -> Any
    """A wrapper script may have changed them, and start-up code may since have again."""
    try:
        with open("/proc/self/environ", "rb") as source:
            if os.name != "nt":
                return [pair.split(b"=", 1) for pair in source.read().split(b"\0") if b"=" in pair]
    except EnvironmentError:
        pass
    return os.environ.items()


def main():
    # type: () -> None
    here = os.path.dirname(os.path.realpath(__file__))
    base_prefix = getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix))
    facts = {
        "executable": text(sys.executable),
        "version": list(sys.version_info[:3]),
        "prefix": text(sys.prefix),
        "base_prefix": text(base_prefix),
        "import_path": [text(p) for p in sys.path if p and os.path.realpath(p) != here],
        "variables": [[text(name), text(value)] for name, value in start_variables()],
    }
    sys.stdout.write("\n@ldscope " + json.dumps(facts) + "\n")
    sys.stdout.flush()
    os._exit(0)


main()
