import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    parameters: dict
    headers: dict
    port: int
    target: str
    body: str


class StandIn(ThreadingHTTPServer):
    """An HTTP server on loopback that gives its replies in turn, and then repeats the last.

    A reply may be a function of the request. One that returns a generator writes raw bytes.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self.lock = threading.Lock()
        self.replies(Reply(status=500))

    def replies(self, *replies):
        self.script = list(replies)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        parameters = dict(parse_qsl(url.query or form, keep_blank_values=True))
        port = self.client_address[1]
        request = Request(self.command, url.path, parameters, self.headers, port, self.path, form)
        with self.server.lock:
            self.server.requests.append(request)
            script = self.server.script
            reply = script.pop(0) if len(script) > 1 else script[0]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Reply):
            self._send(reply)
        else:
            self.close_connection = True
            for piece in reply:
                self.wfile.write(piece)

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
