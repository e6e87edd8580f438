"""Serves one file by ranges on the loopback interface, and prints its port.

Under /FAULT/FIRST/EVERY/scene.tif, request number FIRST goes wrong, and then one in EVERY: "cut"
sends half the body and "cut-N" N bytes, "hang-up" nothing, "busy" 503 and "absent" 404;
"stall" never answers, and "whole" ignores the range.
It is a process of its own because rasterio holds the GIL through some of GDAL's requests.
"""

import json
import re
import sys
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COUNTS = defaultdict(Counter)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        counts = COUNTS[path]
        if query == "counts":
            return self.answer(200, json.dumps({"faults": 0, **counts}).encode())
        if not (plan := re.fullmatch(r"/(.+)/(\d+)/(\d+)/scene.tif", path)):
            return self.answer(404)
        fault, turn = plan[1], counts["requests"] - int(plan[2])
        counts["requests"] += 1
        if fault == "none" or turn < 0 or turn % int(plan[3]):
            fault = None
        counts["faults"] += bool(fault)
        if fault in ("busy", "absent"):
            return self.answer(503 if fault == "busy" else 404)
        if fault == "whole":
            return self.answer(200, DATA)
        if fault in ("hang-up", "stall"):
            return time.sleep(3600 * (fault == "stall"))
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(span[1]), min(int(span[2]) + 1, len(DATA))) if span else (0, len(DATA))
        counts["bytes"] += (stop - start) * (self.command == "GET")
        where = f"bytes {start}-{stop - 1}/{len(DATA)}" if span else None
        sent = int(fault.partition("-")[2] or (stop - start) // 2) if fault else None
        return self.answer(206 if span else 200, DATA[start:stop], where, sent)

    do_HEAD = do_GET

    def answer(self, status, body=b"", where=None, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Accept-Ranges", "bytes")
        if where:
            self.send_header("Content-Range", where)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    DATA = Path(sys.argv[1]).read_bytes()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
