"""Commands spelt so that pasting them is safe, whatever a path holds."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ldscope.formats.binary import encode
from ldscope.machine.machine import Machine

YOUR_COMMAND = "python your_script.py"


class Sh:
    name = "sh"

    def quote(self, text: str) -> str:
        if text.isprintable():
            return shlex.quote(text)
        # Control characters must not reach the terminal, so printf makes them.
        body = text.rstrip("\n")
        escaped = "".join(
            chr(byte) if chr(byte) in "/._:" or bytes([byte]).isalnum() else f"\\{byte:03o}"
            for byte in encode(body)
        )
        return f"\"$(printf '{escaped}')\"" + "'\n'" * (len(text) - len(body))

    def command(self, *words: str) -> str:
        return " ".join(map(self.quote, words))

    def set_variable(self, name: str, value: str | None) -> str:
        return f"unset {name}" if value is None else f"export {name}={self.quote(value)}"

    def for_one_command(self, name: str, value: str | None) -> list[str]:
        setting = f"env -u {name}" if value is None else f"{name}={self.quote(value)}"
        return [f"{setting} {YOUR_COMMAND}"]

    def make_folder(self, folder: str) -> str:
        return self.command("mkdir", "-p", folder)

    def remove_folder(self, folder: str) -> str:
        return self.command("rm", "-r", folder)

    def link(self, target: str, link: str) -> str:
        return self.command("ln", "-sfn", target, link)

    def link_all(self, source: str, names: Sequence[str], folder: str) -> str:
        each = f'ln -sf {self.quote(source)}/"$f" {self.quote(folder)}'
        return f"for f in {self.command(*names)}; do {each}; done"

    def remove(self, path: str) -> str:
        return self.command("rm", path)

    def move(self, path: str, new_path: str) -> str:
        return self.command("mv", "-n", path, new_path)


def users_shell(machine: Machine) -> Sh:
    return Sh()
