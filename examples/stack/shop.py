"""The four programs of a toy shop: python3 shop.py db|migrate|api|report."""

import json
import os
import sqlite3
import subprocess
import sys
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer


def serve(answer):
    """Answers each request with answer(request), on the port that Ekiden gave this task."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, value = answer(self)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode() + b"\n")

        do_POST = do_GET

    HTTPServer((os.environ["HOST"], int(os.environ["PORT0"])), Handler).serve_forever()


def lookup(name, kind):
    """Python has no SRV lookup, so this asks dig."""
    host, port = os.environ["DNS"].split(":")
    words = subprocess.check_output(["dig", "+short", "@" + host, "-p", port, name, kind], text=True).split()
    if not words:
        raise LookupError(name + " has no instance")
    return words


def query(sql):
    """Looks the database up each time, and tries for a while, because it may be restarting."""
    for attempts_left in reversed(range(20)):
        try:
            _, _, port, target = lookup(os.environ["DB_NAME"], "SRV")[:4]
            url = f"http://{lookup(target, 'A')[0]}:{port}/"
            request = urllib.request.Request(url, sql.encode(), {"Password": os.environ["DB_PASSWORD"]})
            return json.load(urllib.request.urlopen(request, timeout=10))
        except (LookupError, OSError):
            if not attempts_left:
                raise
            time.sleep(0.5)


def db():
    connection = sqlite3.connect("data/shop.db", isolation_level=None)

    def answer(request):
        sql = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        if request.headers["Password"] != os.environ["DB_PASSWORD"]:
            return 403, "wrong password"
        return 200, connection.execute(sql).fetchall()

    serve(answer)


def migrate():
    query("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY)")
    print("the schema is up to date")


def count():
    return query("SELECT count(*) FROM orders")[0][0]


def api():
    def answer(request):
        if request.path != "/orders":
            return 200, "ok"
        if request.command == "POST":
            query("INSERT INTO orders DEFAULT VALUES")
        return 200, {"orders": count()}

    serve(answer)


def report():
    print("orders so far:", count())


{"db": db, "migrate": migrate, "api": api, "report": report}[sys.argv[1]]()
