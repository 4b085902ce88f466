"""Words, passages and scores, shared by Sources and notes. docs/internals.md explains the order."""
