"""Tells a file's format by its first bytes; extensions lie."""

from ldscope.formats.binary import Binary, Defect, Source

THIN_MAGICS = (b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe")
FAT_MAGICS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
OLDEST_JAVA_VERSION = 45


def _is_java_class(source: Source) -> bool:
    """It starts as a fat Mach-O file does, with its version in place of the count of slices."""
    return int.from_bytes(source.read(4, 4), "big") >= OLDEST_JAVA_VERSION


def read_binary(source: Source) -> Binary:
    magic = source.read(0, 4)
    if magic == b"\x7fELF":
        from ldscope.formats.elf.file import Elf

        return Elf(source)
    if magic.startswith(b"MZ"):
        from ldscope.formats.pe import Pe

        return Pe(source)
    if magic in THIN_MAGICS or (magic in FAT_MAGICS and not _is_java_class(source)):
        from ldscope.formats.macho import MachO

        return MachO(source)
    return Binary(source.size, Defect.NOT_A_BINARY if magic else Defect.EMPTY)
