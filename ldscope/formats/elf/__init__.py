"""ELF, read through program headers alone, as the loader reads it."""
