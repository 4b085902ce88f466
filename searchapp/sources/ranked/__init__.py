"""Ranked search of Sources: the index knows their words, and ripgrep finds the Query as typed."""
