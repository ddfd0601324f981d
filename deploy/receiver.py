"""A webhook receiver to try `agewatch forward webhook` with. It checks each signature and prints the alert.

Usage: AGEWATCH_WEBHOOK_SECRET=whsec_... python deploy/receiver.py PORT
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            message = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        print(json.dumps(message["data"]), flush=True)
        self.send_response_only(204)
        self.end_headers()


if __name__ == "__main__":
    webhook = Webhook(os.environ["AGEWATCH_WEBHOOK_SECRET"])
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()
