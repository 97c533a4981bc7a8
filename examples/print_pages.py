"""A webhook on this machine that prints each page's text. Give it a port, or it takes 8099."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Pager(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(event["text"], flush=True)
        self.send_response_only(204)
        self.end_headers()


port = int(sys.argv[1]) if len(sys.argv) > 1 else 8099
with HTTPServer(("127.0.0.1", port), Pager) as server:
    print(f"Waiting for pages at http://127.0.0.1:{port}", flush=True)
    server.serve_forever()
