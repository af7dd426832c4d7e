"""A `tolka serve` of the test's own, on a free port of the loopback address."""

import http.client
import json
import re
import signal
import socket
import threading
import time
from dataclasses import dataclass

from support.program import PATIENCE


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def refused(self, status, *words):
        assert self.status == status, self.body
        error = self.json["error"]
        message = error if isinstance(error, str) else error["message"]
        assert all(word in message for word in words), message
        return True


def read_answer(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return Answer(reply.status, reply.headers, reply.read())


def post_bytes(path, **fields):
    body = json.dumps(fields).encode()
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    def __init__(self, tolka, *flags, env=None):
        device = () if "--device" in flags else ("--device", "cpu")
        self.process = tolka.start("serve", "--port", 0, *device, *flags, env=env)
        self.log = ""
        while not (found := re.search(r"listening on http://.*:(\d+)\n", self.log)):
            line = self.process.stderr.readline().decode()
            assert line, self.log
            self.log += line
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()

    def _read_log(self):
        for line in self.process.stderr:
            self.log += line.decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with self.process:
            self.process.send_signal(signal.SIGKILL if kind else signal.SIGTERM)
            try:
                status = self.process.wait(PATIENCE)
            finally:
                self.process.kill()
                self._reader.join()
        assert kind or status == 0, self.log

    def connect(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(data)
        return connection

    def send(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.send("GET", path, headers=headers)

    def post(self, path, headers=None, **fields):
        return self.send(
            "POST", path, json.dumps(fields), {"Content-Type": "application/json"} | (headers or {})
        )

    def translate(self, q, source="en", target="de", **fields):
        answer = self.post("/translate", q=q, source=source, target=target, **fields)
        assert answer.status == 200, answer.body
        return answer.json["translatedText"]

    def websocket_url(self, query=""):
        return f"ws://127.0.0.1:{self.port}/translate{query}"

    def metric(self, name):
        """The sum of the samples that start with `name`, or with one of several."""
        lines = self.get("/metrics").body.decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))
