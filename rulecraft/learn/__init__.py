"""Learning trees from tables."""
