"""The REST API. Views only translate between HTTP and the layers."""
