"""A module for each target. Each reads a finished model and nothing else."""
