"""The command line. Commands are imported only when they are used."""

from __future__ import annotations

import errno
import gc
import os
import signal
import sys

import click

from ldscope.errors import LdscopeError

COMMANDS = {
    "check": "What is wrong, and the fix (the default).",
    "fix": "Apply the fixes inside the environment, or undo them.",
    "run": "Run a command, and explain the libraries that it really loads.",
    "why": "Who asks for a symbol or library, and which file wins.",
    "needs": "Every CUDA and cuDNN library and symbol needed.",
    "find": "Every copy of a library, and whether it wins.",
    "tree": "The load graph, with the rule on each edge.",
    "triage": "What a pasted log or bug report means.",
    "report": "A redacted record to attach to a bug.",
    "diff": "What differs between reports; which nodes are the odd ones.",
    "explain": "The long explanation of a finding.",
    "demo": "See it work on a bundled report.",
}
OWN_OPTIONS = ("--help", "-h", "--version")


def _import_command(name: str) -> click.Command | None:
    """Importing all of them would bring in the whole engine, even for `--help`."""
    command: click.Command
    if name == "check":
        from ldscope.cli.check import check as command
    elif name == "fix":
        from ldscope.cli.fix import fix as command
    elif name == "run":
        from ldscope.cli.run import run as command
    elif name == "why":
        from ldscope.cli.why import why as command
    elif name == "needs":
        from ldscope.cli.needs import needs as command
    elif name == "find":
        from ldscope.cli.find import find as command
    elif name == "tree":
        from ldscope.cli.tree import tree as command
    elif name == "triage":
        from ldscope.cli.triage import triage as command
    elif name == "report":
        from ldscope.cli.report import report as command
    elif name == "diff":
        from ldscope.cli.diff import diff as command
    elif name == "explain":
        from ldscope.cli.explain import explain as command
    elif name == "demo":
        from ldscope.cli.demo import demo as command
    else:
        return None
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _import_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            if not args or (args[0].startswith("-") and args[0] not in OWN_OPTIONS):
                args = ["check", *args]
            elif args[0] not in (*COMMANDS, *OWN_OPTIONS):
                raise click.UsageError(
                    f"{args[0]} is not a command. To check it: ldscope check {args[0]}. "
                    f"The commands are {', '.join(COMMANDS)}"
                )
        return super().parse_args(ctx, args)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ldscope", message="%(prog)s %(version)s")
def ldscope() -> None:
    """Which CUDA and cuDNN files will Python really load, why, and what should change?

    \b
    Examples:
      ldscope                       check the active environment
      ldscope --python ~/envs/tf    check another one
      ldscope run -- python train.py
      ldscope why cudnnCreate
    """


def run(arguments: list[str]) -> int:
    try:
        return int(ldscope.main(arguments, "ldscope", standalone_mode=False) or 0)
    except click.ClickException as error:
        return _fail(arguments, "usage", error.format_message())
    except LdscopeError as error:
        return _fail(arguments, error.code, error.message)
    except click.Abort:
        return 130
    except Exception as error:
        if _is_output_error(error) or os.environ.get("LDSCOPE_DEBUG"):
            raise
        message = f"internal error, please report it (LDSCOPE_DEBUG=1 shows more): {error!r}"
        return _fail(arguments, "internal", message)


def _fail(arguments: list[str], code: str, message: str) -> int:
    from ldscope.cli.output import print_error  # `--help` does without it.

    # What follows "--" belongs to the command that `run` was given.
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    print_error(code, message, as_json="--json" in own)
    return 2


def _is_output_error(error: Exception) -> bool:
    codes = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EBADF, errno.EIO)
    return isinstance(error, OSError) and error.errno in codes and error.filename is None


def _stop_on_signals() -> None:
    """An exception, unlike the default, lets ldscope stop its children and remove its files."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))


def main() -> None:
    _stop_on_signals()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            # It was closed, so only the exit status is wanted.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        elif hasattr(getattr(sys, name), "reconfigure"):
            getattr(sys, name).reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        if not _is_output_error(error):
            raise
        # What is still in the buffer would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141 if isinstance(error, BrokenPipeError) else 2
        if status == 2:
            sys.stderr.write(f"ldscope: the answer cannot be written: {error.strerror}\n")
    gc.freeze()
    sys.exit(status)
