"""Models of the loaders: each a simulated process that keeps every step and every loser."""
