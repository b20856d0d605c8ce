"""A real S3 server, SeaweedFS, behind a proxy that drops connections. Start it only under loopback-only."""

import contextlib
import json
import socket
import subprocess
import threading
import time

SERVER_PORT, PROXY_PORT = 8333, 8334
KEY, SECRET = "test", "test-secret"


def environment(port):
    """What makes s3fs use the server or the proxy, and nothing else."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@contextlib.contextmanager
def server(weed, folder):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    folder.mkdir()
    user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(
        json.dumps({"identities": [user | {"actions": ["Admin", "Read", "Write", "List"]}]})
    )
    options = {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder / "f",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.localSocket": folder / "s",
        "s3.port": SERVER_PORT,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with open(folder / "log", "wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not _listens(SERVER_PORT):
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class FlakyProxy:
    """Passes bytes on. In each direction, it cuts some of the large transfers in half, and counts those."""

    def __init__(self, every):
        self.dropped = {"uploads": 0, "downloads": 0}
        self._seen, self._every = dict(self.dropped), every
        self._listener = socket.create_server(("127.0.0.1", PROXY_PORT))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, store = self._listener.accept()[0], socket.create_connection(("127.0.0.1", SERVER_PORT))
            for arguments in ((client, store, "uploads"), (store, client, "downloads")):
                threading.Thread(target=self._pass_on, args=arguments, daemon=True).start()

    def _pass_on(self, source, target, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                self._seen[direction] += len(data) > 2000
                if len(data) > 2000 and self._seen[direction] % self._every == 0:
                    self.dropped[direction] += 1
                    target.sendall(data[: len(data) // 2])
                    break
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
