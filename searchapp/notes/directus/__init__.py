"""Directus's query language, parsed into typed values and answered from our own notes."""
