"""Reading PDF and Word files. This runs in a child process, so it imports little."""
