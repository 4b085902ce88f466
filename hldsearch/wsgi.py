import os

from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db.backends.signals import connection_created

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hldsearch.settings")
application = get_wsgi_application()

from searchapp.operations.jobs import start_jobs  # noqa: E402
from searchapp.operations.metrics import count_searches  # noqa: E402
from searchapp.runtime.locks import mark_as_served  # noqa: E402
from searchapp.runtime.pooling import pool_connections  # noqa: E402
from searchapp.runtime.storage import limit_waiting_for_locks  # noqa: E402

mark_as_served()
# No cache is used, and looking for one to close would cost every request.
request_finished.disconnect(close_caches)
pool_connections()
connection_created.connect(limit_waiting_for_locks)
count_searches()
# At the first request, since a server may fork after it has imported this.
request_started.connect(start_jobs)
