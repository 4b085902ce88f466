"""HLD Search: deterministic retrieval over Sources, fleet notes and the web."""

__version__ = "1.0.0"
