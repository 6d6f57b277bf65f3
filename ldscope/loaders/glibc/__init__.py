"""The GNU C library's loader, ld.so."""
