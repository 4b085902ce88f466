"""The notes layer: fleet notes in the database."""
