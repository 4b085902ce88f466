import os

_ON_POSTGRESQL = ["test_connections.py", "test_several_hosts.py"]
collect_ignore = [] if os.environ.get("TEST_DATABASE_URL") else _ON_POSTGRESQL
