"""Changing a tree by hand, and counting it again."""
