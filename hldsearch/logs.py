import logging
import re


class NoTokens(logging.Filter):
    """Directus clients may put their token in the URL, which request logs would repeat."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = re.sub(r"(access_token=)[^&\s\"']+", r"\1[hidden]", record.getMessage())
        record.args = None
        return True
