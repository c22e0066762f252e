"""Changing a tree or a scorecard by hand, and counting it again."""
