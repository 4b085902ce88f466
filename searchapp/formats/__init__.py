"""File formats: one module for each, and `registry.py` to tell which a file has.

PDF and Word are read in a child process, so this package imports little.
"""
