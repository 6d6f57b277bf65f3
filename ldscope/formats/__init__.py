"""Bytes in, facts out: binaries, loader caches and the text files that packages ship."""
