"""Reads the number that a version function returns, without running it."""

from __future__ import annotations

import re
import struct

# endbr64, a frame and Visual C++'s "rep ret" are all that may surround "mov eax, N".
X86_CONSTANT_FUNCTION = re.compile(
    rb"(?:\xf3\x0f\x1e\xfa)?(?:\x55\x48?(?:\x89\xe5|\x8b\xec))?(?:\xb8|\x48\xc7\xc0)(.{4})"
    rb"\x5d?\xf3?\xc3",
    re.DOTALL,
)
X86_MOVE_TO_EAX = re.compile(rb"(?=\xb8(.{4}))", re.DOTALL)
ARM_RETURN = 0xD65F03C0
ARM_FRAME = frozenset({0xD503245F, 0xA9BF7BFD, 0x910003FD, 0xA8C17BFD})
ARM_MOVE_TO_RESULT, ARM_INSERT_HIGH_HALF, ARM_OPCODE = 0x52800000, 0x72A00000, 0x7FE0001F


def sole_constant(cpu: str, code: bytes) -> int | None:
    """The value returned by a function that does nothing else."""
    if cpu.startswith("x86"):
        match = X86_CONSTANT_FUNCTION.match(code)
        return int.from_bytes(match[1], "little") if match else None
    if cpu != "aarch64":
        return None
    value = None
    for (word,) in struct.iter_unpack("<I", code[: len(code) // 4 * 4]):
        if word == ARM_RETURN:
            return value
        if word & ARM_OPCODE == ARM_MOVE_TO_RESULT:
            value = word >> 5 & 0xFFFF
        elif word & ARM_OPCODE == ARM_INSERT_HIGH_HALF and value is not None:
            value |= (word >> 5 & 0xFFFF) << 16
        elif word not in ARM_FRAME:
            break
    return None


def constants_moved_to_result(cpu: str, code: bytes) -> set[int]:
    """Every number that a longer function may return. Some are chance matches."""
    if cpu != "x86-64":
        return set()
    return {int.from_bytes(match[1], "little") for match in X86_MOVE_TO_EAX.finditer(code)}
