from __future__ import annotations

from typing import Any

import click

import ldscope
from ldscope.cli.shared import ask, inspection_options


@click.command()
@click.argument("targets", metavar="[TARGET]...", nargs=-1)
@click.option("--all", "all_libraries", is_flag=True, help="Other libraries too.")
@inspection_options
def needs(targets: tuple[str, ...], **options: Any) -> int:
    """Every CUDA and cuDNN library and symbol needed, linked or opened at run time.

    \b
    Examples:
      ldscope needs
      ldscope needs -v --all ./my_op.so
    """
    ask(ldscope.needs, *targets, **options)
    return 0
