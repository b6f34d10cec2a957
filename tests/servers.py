"""Servers for the tests, on 127.0.0.1 only."""

import http.client
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from helpers import wait_until

DASK_LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def serving(command, *words, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([Path(sys.executable).with_name(command), *map(str, words)], **quiet, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def dask_worker(folder, **options):
    file = Path(folder, "dask.json").absolute()
    return serving("dask", "worker", *DASK_LOCAL, "--scheduler-file", file, "--nthreads", 1, "--no-nanny", **options)


@contextmanager
def dask_cluster(folder, workers=2, **options):
    """The scheduler's address, its process, and those of its workers."""
    from distributed import Client

    file = Path(folder, "dask.json")
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            serving("dask", "scheduler", *DASK_LOCAL, "--port", 0, "--scheduler-file", file)
        )
        started = [stack.enter_context(dask_worker(folder, **options)) for _ in range(workers)]
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        with Client(address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == workers)
        yield address, scheduler, started


def s3_environment(port):
    return {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "made-up-id",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
    }


@contextmanager
def moto():
    port = free_port()
    with serving("moto_server", "-H", "127.0.0.1", "-p", port):
        wait_until(lambda: is_listening(port))
        yield port


@contextmanager
def relay(port, refusal=lambda method, path: None, delay=0, conditions="pass"):
    """Passes requests on to a port, late if asked, but for those to which `refusal` gives a status and a code.

    It can also "ignore" or "refuse" the conditions of writes, as older stores do.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def pass_on(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            time.sleep(delay)
            refused = refusal(self.command, self.path)
            if conditions == "ignore":
                del self.headers["If-None-Match"]
            if conditions == "refuse" and "If-None-Match" in self.headers:
                refused = 501, "NotImplemented"
            if refused:
                status, content = (
                    refused[0],
                    f"<Error><Code>{refused[1]}</Code><Message>made-up-secret</Message></Error>".encode(),
                )
                headers = {"Content-Length": len(content)}
            else:
                upstream = http.client.HTTPConnection("127.0.0.1", port)
                upstream.request(
                    self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
                )
                reply = upstream.getresponse()
                status, headers, content = reply.status, dict(reply.getheaders()), reply.read()
                upstream.close()
            self.send_response_only(status)
            for name, value in headers.items():
                if name != "Connection":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = pass_on

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
