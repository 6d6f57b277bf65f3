"""Facts about NVIDIA libraries, as typed records."""
