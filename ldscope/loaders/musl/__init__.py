"""The musl C library's loader, as on Alpine."""
