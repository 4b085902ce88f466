"""The index, which chooses the files that ripgrep opens. docs/index.md says why it is current."""
