"""Frozen models, and the one definition of what their rules mean."""
