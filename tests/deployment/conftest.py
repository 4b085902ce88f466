import os

collect_ignore = [] if os.environ.get("TEST_DATABASE_URL") else ["test_several_hosts.py"]
