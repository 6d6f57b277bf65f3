from __future__ import annotations

import sys
from pathlib import Path

import click

from ldscope.api.triage import triage as triage_logs
from ldscope.cli.output import new_page, print_json, progress_display
from ldscope.machine.log_files import read_stream
from ldscope.render.display import show
from ldscope.render.parts import set_abbreviations
from ldscope.render.triage import draw_triage, markdown_reply


def _standard_input() -> bytes:
    if sys.stdin is None:
        raise click.UsageError("standard input is closed; name a file")
    if sys.stdin.isatty():
        sys.stderr.write("Paste the log, then press Ctrl-D (on Windows, Ctrl-Z and Enter).\n")
    return read_stream(sys.stdin.buffer, "standard input")


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--python", metavar="PATH", help="Settle the suspects against this environment.")
@click.option("--from", "from_report", metavar="REPORT", help="Settle them against a report.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown"]),
    default="text",
    help="markdown gives a reply ready to post.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("-v", "--verbose", is_flag=True, help="With many logs, what each one reveals.")
def triage(
    files: tuple[str, ...], form: str, as_json: bool, verbose: bool, **machine: str | None
) -> int:
    """What a pasted log or bug report means.

    Reads standard input by default. Many files, or a folder, are grouped by cause.

    \b
    Examples:
      python train.py 2>&1 | ldscope triage
      ldscope triage issue.txt --format markdown
      ldscope triage job.log --python ~/envs/tf
    """
    if as_json and form != "text":
        raise click.UsageError("--json cannot go with --format markdown")
    logs = [_standard_input() if file == "-" else Path(file) for file in files or ("-",)]
    given = {name: value for name, value in machine.items() if value is not None}
    with progress_display() as progress:
        progress("reading the log")
        answer = triage_logs(logs, **given, calling_interpreter=False, progress=progress)
    if as_json:
        print_json(answer.to_dict())
    elif form == "markdown":
        sys.stdout.write(markdown_reply(answer))
    else:
        page = new_page(verbose)
        set_abbreviations(page, answer)
        draw_triage(page, answer)
        show(page, sys.stdout)
    return int(not answer.ok)
