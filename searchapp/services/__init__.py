"""One function for each thing that a caller can do. The doors only translate to these."""
