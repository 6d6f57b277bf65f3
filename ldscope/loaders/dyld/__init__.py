"""The loader of macOS, from its source and manual. It was never checked against a real one."""
