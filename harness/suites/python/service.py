# SPDX-License-Identifier: GPL-2.0
"""Usage: service.py REQUESTS

A threaded HTTP service that uses json, sqlite3 and a lock, and clients that keep it busy.
"""

import http.client
import http.server
import json
import sqlite3
import sys
import threading

CLIENTS = 3
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE orders (customer, total, body)")
lock = threading.Lock()


def checksum(text):
    total = 0
    for char in text:
        total = (total * 31 + ord(char)) % 65521  # the hottest line
    return total


def store(order, text):
    with lock:  # the line that waits
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)",
                             [(order["customer"], item["price"], text) for item in order["items"]])
        rows = database.execute("SELECT customer, sum(total) FROM orders GROUP BY 1").fetchall()
        database.execute("DELETE FROM orders WHERE rowid < (SELECT max(rowid) - 200 FROM orders)")
    return rows


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        rows = store(json.loads(text), text[:40])
        body = json.dumps({"totals": rows, "checksum": checksum(text)}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def client(address, requests):
    connection = http.client.HTTPConnection(*address)
    for number in range(requests):
        items = [{"name": f"item {i}", "price": i * number} for i in range(40)]
        order = {"customer": number % 7, "items": items}
        connection.request("POST", "/", json.dumps(order).encode())
        json.loads(connection.getresponse().read())
    connection.close()


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    clients = [threading.Thread(target=client, args=(server.server_address,
                                                     int(sys.argv[1]) // CLIENTS))
               for _ in range(CLIENTS)]
    for thread in clients:
        thread.start()
    for thread in clients:
        thread.join()


main()
