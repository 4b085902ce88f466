"""The Sources layer: folders searched through ripgrep. It works without any Django set-up."""

from searchapp.sources.functions import GrepMatch, glob_sources, grep_sources, read_source_window

__all__ = ["GrepMatch", "glob_sources", "grep_sources", "read_source_window"]
