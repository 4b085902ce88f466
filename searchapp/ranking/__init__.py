"""Words, passages and scores, shared by Sources and notes. docs/ranking.md explains the order."""
