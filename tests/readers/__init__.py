"""Checks on the readers that run briefly in the suite, and at length from scripts."""
