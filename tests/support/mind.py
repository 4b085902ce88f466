"""A stand-in for The Mind, with the habits of a real Directus that matter to a mirror."""

import json
from datetime import UTC, datetime

from tests.support.stand_in import Reply

TOKEN = "secret-mind-token"


def refusal(status, code, message="No.", **headers):
    return Reply({"errors": [{"message": message, "extensions": {"code": code}}]}, status, headers)


def note(key, **fields):
    dates = {"date_created": "2025-01-01T09:00:00.000Z", "date_updated": None}
    text = {"subject": f"Note {key}", "body": "text", "tags": ["a"], "status": "published"}
    return {"id": key, **text, **dates, **fields}


class _Refused(Exception):
    pass


class Mind:
    def __init__(self, server):
        self.server = server
        self.rows = {}
        self.limit_cap = None
        self.caps_silently = False
        self.whole_rows_sent = 0
        # Fields that the token may not read.
        self.hidden = set()
        # With this, a note's `tags` are ids of junction rows, each of which leads to a tag.
        self.tag_of_junction = None
        self.before_each_request = lambda request: None
        server.replies(self)

    def hold(self, *rows):
        self.rows |= {row["id"]: row for row in rows}

    def patch(self, key, **fields):
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.rows[key] |= {**fields, "date_updated": now}

    def __call__(self, request):
        if interruption := self.before_each_request(request):
            return interruption
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return refusal(401, "INVALID_CREDENTIALS")
        if request.path == "/fields/fleet_notes/tags":
            return Reply({"data": {"type": "json" if self.tag_of_junction is None else "alias"}})
        if request.path != "/items/fleet_notes":
            return refusal(403, "FORBIDDEN")
        try:
            return Reply(self._read(request.parameters))
        except _Refused as refused:
            return refused.args[0]

    def _read(self, parameters):
        limit = int(parameters.get("limit", 100))
        if self.limit_cap and limit > self.limit_cap:
            if not self.caps_silently:
                reason = f'Invalid query. "limit" must be less than or equal to {self.limit_cap}.'
                raise _Refused(refusal(400, "INVALID_QUERY", reason))
            limit = self.limit_cap
        wanted = json.loads(parameters.get("filter", "{}"))
        rows = [self.rows[key] for key in sorted(self.rows) if self._passes(self.rows[key], wanted)]
        page = rows[int(parameters.get("offset", 0)) :][:limit]
        if parameters.get("fields") == "id":
            page = [{"id": row["id"]} for row in page]
        elif path := parameters["fields"].partition("id,tags.")[2]:
            page = [{"id": row["id"], "tags": self._tags(row, path.split("."))} for row in page]
        else:
            self.whole_rows_sent += len(page)
            page = [{name: row[name] for name in row if name not in self.hidden} for row in page]
        return {"data": page} | (
            {"meta": {"filter_count": len(rows)}} if "meta" in parameters else {}
        )

    def _tags(self, row, path):
        if "tags_id" in self.hidden:
            raise _Refused(refusal(403, "FORBIDDEN"))
        tags = [(key, self.tag_of_junction[key]) for key in row["tags"]]
        if path == ["*", "*"]:
            return [{"id": key, "fleet_notes_id": row, "tags_id": tag} for key, tag in tags]
        assert path[0] == "tags_id"
        return [{"tags_id": tag and {path[1]: tag[path[1]]}} for _, tag in tags]

    def _passes(self, row, wanted):
        if not wanted:
            return True
        ((field, test),) = wanted.items()
        if field in ("_and", "_or"):
            return (all if field == "_and" else any)([self._passes(row, part) for part in test])
        if field not in row:
            raise _Refused(refusal(403, "FORBIDDEN"))
        ((operator, operand),) = test.items()
        if operator == "_in":
            return str(row[field]) in map(str, operand)
        if field == "id" and isinstance(row["id"], str):
            raise _Refused(refusal(400, "INVALID_QUERY", "A uuid has no such operator."))
        value = row[field]
        return value is not None and (value > operand if operator == "_gt" else value >= operand)
