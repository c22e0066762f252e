"""Strategies that choose a level's splits: greedy, best first and lookahead."""
