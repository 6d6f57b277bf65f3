"""Scripts run by the inspected interpreter: standard library only, Python 2.7 to 3.x."""
