import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def receiver():
    """An HTTP server on loopback that keeps its `requests` and replies with `answer(request)`: a status and headers."""
    state = SimpleNamespace(requests=[], answer=lambda request: (204, {}))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = SimpleNamespace(path=self.path, headers=self.headers, body=body, json=json.loads(body or "0"))
            request.status, headers = state.answer(request)
            state.requests.append(request)
            self.send_response_only(request.status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()
