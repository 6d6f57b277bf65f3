"""Pasted logs and bug reports: from their text to findings."""
