"""Asking ripgrep, which reads every exact hit from the real file."""
