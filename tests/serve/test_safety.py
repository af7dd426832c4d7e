"""Who may call, the limits, and stopping."""

import json
import select
import signal
import socket
from contextlib import ExitStack

import openai
import pytest
from libretranslatepy import LibreTranslateAPI
from support.server import Server, post_bytes, read_answer, wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

PAIR = {"source": "en", "target": "de"}
SHORT = post_bytes("/translate", q="abc", **PAIR)
SENTENCE = "The quick brown fox jumps over the lazy dog again and again. "
# Minutes of work, which no test waits for.
ENDLESS = post_bytes("/translate", q=SENTENCE * 65000, **PAIR)


@pytest.fixture
def start(tolka, copier):
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(
            Server(tolka, "-m", f"en-de={copier}", *flags, **options)
        )


def await_requests(server, count):
    wait_until(lambda: server.metric("tolka_requests_in_progress") == count)


def handshake_status(server, query="", **options):
    try:
        with connect(server.websocket_url(query), **options) as opened:
            opened.send("a")
            assert opened.recv() == "a\n"
    except InvalidStatus as error:
        return error.response.status_code
    return 101


def test_only_an_address_beyond_loopback_with_no_key_gets_a_warning(tolka, start, tmp_path):
    assert "listening on http://127.0.0.1:" in start().log
    assert "warning" not in start("--host", "localhost").log
    # The model is missing, so nothing listens there.
    flags = ("serve", "-m", tmp_path / "none", "--host", "0.0.0.0")
    assert "no API key" in tolka.run(*flags).error
    assert "no API key" not in tolka.run(*flags, env={"TOLKA_API_KEYS": "k"}).error


def test_bad_settings_are_refused_at_the_start(tolka, start, copier, tmp_path):
    (tmp_path / "keys").write_text(" \n# None yet\n")
    (tmp_path / "spaced").write_text("a\nb # Mine\n")
    for flags, word in [
        (("--api-key-file", tmp_path / "keys"), "no API key"),
        (("--api-key-file", tmp_path / "spaced"), "line 2"),
        (("--allow-origin", "example.org"), "--allow-origin"),
        (("--max-requests", 0), "--max-requests"),
        (("-m", copier), "two models"),
        (("-m", f"fr-de={copier}"), "from 'fr'"),
    ]:
        assert tolka.run("serve", "-m", copier, "--device", "cpu", "--port", 0, *flags).failed(word, status=2)
    assert tolka.run("serve", "-m", copier, "--port", 0, env={"TOLKA_API_KEYS": ""}).failed(
        "no API key", status=2
    )
    assert tolka.run("serve", "-m", copier, "--device", "cpu", "--port", start().port).failed("cannot listen")


def test_keys(start, tmp_path):
    (tmp_path / "keys").write_text("first\r\n# For tests\n\n second\n", "utf-16")
    server = start("--api-key-file", tmp_path / "keys", env={"TOLKA_API_KEYS": "third"})
    for key in ("first", "second", "third"):
        assert LibreTranslateAPI(server.url, key).translate("a", "en", "de") == "a"
    assert server.post("/translate", q="a", **PAIR).refused(400, "API key")
    for key in ("firs", "firstfirst", "First", "#", "tests"):
        assert server.post("/translate", q="a", api_key=key, **PAIR).refused(403, "not valid")
    description = server.get("/openapi.json").json
    for path, methods in description["paths"].items():
        for method in set(methods) & {"get", "post"} - ({"get"} if path == "/translate" else set()):
            status = server.send(method.upper(), path).status
            is_public = methods[method].get("security") == []
            found = 404 if "download" in path else 200
            assert status == (found if is_public else 400 if method == "post" and "v1" not in path else 401)
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=server.url + "/v1", api_key="wrong").models.list()
    assert openai.OpenAI(base_url=server.url + "/v1", api_key="third").models.list().data[0].id == "en-de"
    assert [handshake_status(server, query) for query in ("", "?api_key=no", "?api_key=first")] == [
        401,
        401,
        101,
    ]
    assert handshake_status(server, additional_headers={"Authorization": "Bearer second"}) == 101


def test_only_allowed_pages_may_call(start):
    friend = "https://friend.example"
    server = start("--allow-origin", friend)
    for origin in ("https://other.example", "null", friend + ".other.example", "http://127.0.0.1:1", ""):
        answer = server.post("/translate", {"Origin": origin}, q="a", **PAIR)
        assert answer.refused(403, "--allow-origin")
        assert "Access-Control-Allow-Origin" not in answer.headers
        assert server.send("OPTIONS", "/translate", headers={"Origin": origin}).status == 403
        assert handshake_status(server, origin=origin) == 403
    for origin in (friend, server.url):
        assert server.post("/translate", {"Origin": origin}, q="a", **PAIR).status == 200
        assert handshake_status(server, origin=origin) == 101
    preflight = server.send("OPTIONS", "/v1/completions", headers={"Origin": friend})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, friend)
    # A page whose own name now leads to the loopback address is of the same origin.
    rebound = {"Host": f"other.example:{server.port}", "Origin": f"http://other.example:{server.port}"}
    assert server.post("/translate", rebound, q="a", **PAIR).refused(403, "other.example")
    assert server.get("/health", {"Host": "friend.example"}).status == 200


def test_sizes(start):
    server = start("--max-body", 1000, "--max-sound", 2000)
    assert server.post("/translate", q="a" * 3_000_000, **PAIR).json == {
        "error": "the body may have 1000 bytes"
    }
    assert (
        server.send("POST", "/v1/completions", iter([b"x" * 600] * 2)).json["error"]["type"]
        == "invalid_request_error"
    )
    assert server.send("POST", "/v1/completions", iter([b"x" * 600] * 2)).refused(413, "1000")
    with server.connect(
        b"POST /v1/audio/transcriptions HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"
    ) as client:
        assert read_answer(client).refused(413, "2000")
    assert server.get("/health", {"X": "x" * 40000}).refused(431)
    assert server.send("POST", "/translate", '{"q": ' + "[" * 900).refused(400, "32 deep")
    assert server.translate("a", api_key='\\"' + "[" * 99) == "a"
    with connect(server.websocket_url()) as opened:
        opened.send("a" * 1001)
        with pytest.raises(ConnectionClosed, match="1009"):
            opened.recv()


def test_sentences_are_limited(start):
    server = start()
    for kind, text in {"text": "a\n", "html": "<p>a"}.items():
        assert server.post("/translate", q=text * 140_000, format=kind, **PAIR).refused(413, "131072")


def test_large_bodies_together_are_bounded(start):
    server = start("--max-body", 1_000_000)
    with ExitStack() as stack:
        partial = b"POST /translate HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n" + bytes(999_999)
        clients = [stack.enter_context(server.connect(partial)) for _ in range(20)]
        assert read_answer(select.select(clients, [], [])[0][0]).refused(429, "large")
        assert server.translate("a") == "a"
    wait_until(lambda: server.metric("tolka_connections") == 1)
    assert server.translate(" " * 999_000) == " " * 999_000


def test_what_is_not_http_or_json_or_a_route(start):
    server = start()
    for data in (
        b"\x16\x03\x01 hello\r\n\r\n",
        b"POST /translate HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ):
        with server.connect(data) as client:
            assert read_answer(client).refused(400, "not HTTP")
    for body in (b"{", b"[]", b'{"q": "\xff"}', b'{"q": 1e999}', b""):
        assert server.send("POST", "/translate", body, {"Content-Type": "application/json"}).refused(400)
    assert server.get("/../etc/passwd").refused(404)
    assert server.get("/v1/embeddings").headers["Allow"] == "POST"
    assert server.send("HEAD", "/").status == 200


def test_requests_share_a_connection_and_may_await_leave(start):
    server = start()
    with server.connect(SHORT * 2 + b"GET /health HTTP/1.0\r\n\r\n") as client:
        assert client.makefile("rb").read().count(b" 200 OK\r\n") == 3
    head, _, body = SHORT.partition(b"\r\n\r\n")
    with server.connect(head + b"\r\nExpect: 100-continue\r\n\r\n") as client:
        assert client.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(body)
        assert read_answer(client).json == {"translatedText": "abc"}


def test_connections_are_limited(start):
    server = start("--max-connections", 2)
    with server.connect(), server.connect(SHORT) as second:
        assert read_answer(second).status == 200
        assert server.get("/v1/models").json["error"]["type"] == "rate_limit_error"
    wait_until(lambda: server.get("/health").status == 200)


def test_idle_clients_are_let_go(start):
    server = start("--idle-timeout", 1)
    with (
        server.connect() as silent,
        server.connect(SHORT[:9]) as in_head,
        server.connect(SHORT[:-1]) as in_body,
    ):
        with connect(server.websocket_url()) as opened, pytest.raises(ConnectionClosed, match="idle"):
            opened.recv()
        assert silent.recv(1) == in_head.recv(1) == b""
        assert read_answer(in_body).refused(408)


def test_a_document_starves_no_one_and_ends_with_its_client(start):
    server = start("--max-requests", 2)
    with server.connect(ENDLESS) as first:
        await_requests(server, 1)
        assert [server.translate("abc") for _ in range(3)] == ["abc"] * 3
        with connect(server.websocket_url(), close_timeout=0) as second:
            second.send(f"{SENTENCE}\n" * 65000)
            await_requests(server, 2)
            refusal = server.post("/translate", q="a", **PAIR)
            assert refusal.refused(429, "2 requests")
            assert refusal.headers["Retry-After"] == "1"
            assert server.get("/health").json == {"status": "ok"}
        assert select.select([first], [], [], 0)[0] == []
    await_requests(server, 0)
    for route in ("/translate", "websocket"):
        assert server.metric(f'tolka_requests_total{{route="{route}",status="499"}}') == 1
    assert server.metric("tolka_model_tokens_total") < len(SENTENCE) * 65000 / 2


def test_sigterm_finishes_what_was_accepted(start):
    server = start()
    text = SENTENCE * 200
    head, _, body = SHORT.partition(b"\r\n\r\n")
    with (
        server.connect() as idle,
        server.connect(head + b"\r\nExpect: 100-continue\r\n\r\n") as unfinished,
        connect(server.websocket_url()) as opened,
        server.connect(post_bytes("/translate", q=text, **PAIR)) as working,
    ):
        opened.send(f"{SENTENCE}\n" * 200)
        assert b"100" in unfinished.recv(99)
        taken = (
            "tolka_requests_in_progress",
            *(f'tolka_requests_total{{route="{r}"' for r in ("/translate", "websocket")),
        )
        wait_until(lambda: server.metric(taken) == 2)
        server.process.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", server.port))
        unfinished.sendall(body)
        assert read_answer(unfinished).json == {"translatedText": "abc"}
        assert read_answer(working).json == {"translatedText": text}
        assert opened.recv() == f"{SENTENCE.strip()}\n" * 200
        with pytest.raises(ConnectionClosed, match="stopping"):
            opened.recv()
    assert server.process.wait() == 0


def test_a_second_signal_drops_the_work(start):
    server = start()
    with server.connect(ENDLESS) as client:
        await_requests(server, 1)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "finishing 1 request" in server.log)
        server.process.send_signal(signal.SIGINT)
        assert client.recv(1) == b""
    assert server.process.wait() == 0


def test_users_text_is_neither_logged_nor_counted(tolka, copier):
    secret = "Rosebud"
    with Server(tolka, "-m", f"en-de={copier}") as server:
        server.translate(secret)
        server.post("/translate", q=secret, source=secret, target=secret)
        server.post("/translate", q=secret, glossary={secret: secret + "§"}, **PAIR)
        server.send("POST", "/translate", json.dumps({"q": secret})[:-1])
        server.get("/" + secret)
        assert secret.encode() not in server.get("/metrics").body
    assert secret not in server.log
