"""PDF and Word files, which are Sources through their extracted text."""
