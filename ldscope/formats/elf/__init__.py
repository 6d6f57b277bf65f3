"""ELF, read through program headers, as the loader reads it."""
