"""Real servers, started as people start them, with four clients on the loopback interface."""

import json
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from tests.measure.support import KERAS_LEAKS, KIB, write
from tests.support import free_port

pytestmark = pytest.mark.linux

REQUESTS = 400
APP = """
import asyncio, collections, random, time

seen = collections.deque(maxlen={}) if {} else []


def score():
    picture = bytearray(random.randrange(300_000))
    time.sleep(0.002)
    seen.append(bytearray(21 * 1024))
    return str(len(picture)).encode()


def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [score()]


async def asgi(scope, receive, send):
    body = await asyncio.to_thread(lambda: score())
    await send({{"type": "http.response.start", "status": 200}})
    await send({{"type": "http.response.body", "body": body}})
"""
FLASK = """
import flask, app

site = flask.Flask(__name__)


@site.get("/")
def index():
    return app.score()
"""
COMMANDS = {
    "uvicorn": "uvicorn app:asgi --workers 2 --lifespan off --host 127.0.0.1 --port {}",
    "gunicorn": "gunicorn app:wsgi --workers 2 --threads 2 --bind 127.0.0.1:{}",
    "flask": "flask --app pages run --host 127.0.0.1 --port {}",
}


def get(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", "/")
        return connection.getresponse().status
    finally:
        connection.close()


def watch_under_load(folder, command):
    """Return the exit status and the rows, once the clients are done and Ctrl-C is pressed."""
    port = free_port()
    words = [*KERAS_LEAKS, "watch", "--output-format=json", "--timeout=120", "--"]
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(
            [*words, *command.format(port).split()], cwd=folder, stdout=subprocess.PIPE, stderr=log
        ) as watch,
    ):
        try:
            while watch.poll() is None and not is_listening(port):
                time.sleep(0.1)
            with ThreadPoolExecutor(4) as clients:
                assert set(clients.map(get, [port] * REQUESTS)) == {200}
        finally:
            watch.send_signal(signal.SIGINT)
        rows = json.loads(watch.communicate()[0])
    assert not is_listening(port)
    return watch.returncode, rows


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("is_fixed", [False, True], ids=["leaking", "fixed"])
@pytest.mark.parametrize("server", COMMANDS)
def test_a_leaking_server_is_told_from_its_fixed_twin(tmp_path, server, is_fixed):
    pytest.importorskip(server)
    write(tmp_path, {"app.py": APP.format(8, is_fixed), "pages.py": FLASK})
    status, rows = watch_under_load(tmp_path, COMMANDS[server])
    leaks = [(row["line"], row["holder"]) for row in rows if row["verdict"] == "grows"]
    assert (status, len(leaks)) == ((0, 0) if is_fixed else (1, 1)), rows
    if not is_fixed:
        assert leaks[0][0] == 9 and leaks[0][1].endswith("seen")
        assert rows[0]["bytes_per_pass"] == pytest.approx(21 * KIB, rel=0.3)
