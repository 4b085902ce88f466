"""The index chooses the files that ripgrep opens. docs/internals.md says why it is current."""
