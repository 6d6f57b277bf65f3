"""Taking a snapshot of a machine, redacting it, and answering from it."""
