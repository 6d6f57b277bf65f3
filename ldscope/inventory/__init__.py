"""Every copy on disk, with its real version and owner."""
