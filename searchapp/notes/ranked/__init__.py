"""Ranked search of notes, through the same engine and analysis as Sources."""
