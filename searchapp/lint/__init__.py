"""Checking that alerts have runbooks, and that links, claims and Citations hold."""
