"""HLD Search: deterministic retrieval over Sources, fleet notes and the web."""
