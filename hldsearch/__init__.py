"""The Django project: settings, routes and the `hldsearch` command."""
