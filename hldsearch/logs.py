import logging
import re

_TOKEN = re.compile(r"access_token=[^&\s\"']+")
# No line names the file that wrote it, and this is logging's documented way not to look for that.
logging._srcfile = None


class NoTokens(logging.Filter):
    """Directus clients may put their token in the URL, which request logs would repeat."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = _TOKEN.sub("access_token=[hidden]", record.getMessage())
        record.args = None
        return True
