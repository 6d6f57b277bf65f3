"""From the loader's steps, the copies and the probe to findings and fixes."""
