"""The questions that ldscope answers, and their typed results."""
