from __future__ import annotations

import sys

import click

from ldscope.api.diff import diff as diff_reports
from ldscope.cli.output import new_page, print_json
from ldscope.render.diff import draw_diff
from ldscope.render.display import show


@click.command()
@click.argument("reports", metavar="REPORT REPORT...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("-v", "--verbose", is_flag=True, help="Every difference, and every report's name.")
def diff(reports: tuple[str, ...], as_json: bool, verbose: bool) -> int:
    """What differs between two reports; for many, which are the odd ones.

    Each REPORT is a .json or .json.gz file written by ldscope report.

    \b
    Examples:
      ldscope diff yesterday.json.gz today.json.gz
      ldscope diff nodes/*.json.gz
    """
    answer = diff_reports(*reports)
    if as_json:
        print_json(answer.to_dict())
    else:
        page = new_page(verbose)
        draw_diff(page, answer)
        show(page, sys.stdout)
    return 0
