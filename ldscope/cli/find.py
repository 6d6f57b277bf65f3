from __future__ import annotations

from typing import Any

import click

import ldscope
from ldscope.cli.shared import ask, inspection_options


@click.command()
@click.argument("pattern")
@click.argument("folders", metavar="[DIR]...", nargs=-1)
@inspection_options
def find(pattern: str, folders: tuple[str, ...], **options: Any) -> int:
    """Every copy: its version, owner and links, and whether it wins.

    PATTERN is a glob, or any part of a library's name. DIRs replace the usual places.

    \b
    Examples:
      ldscope find cudnn
      ldscope find 'libcublas.so*' /opt /usr/local
    """
    ask(ldscope.find, pattern, *folders, **options)
    return 0
