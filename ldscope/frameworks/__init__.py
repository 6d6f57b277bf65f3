"""What each framework's import does to the loader, and what it demands."""
