"""The only door to the inspected computer."""
