"""Hub ids, against a mock hub on loopback.

huggingface_hub reads its settings once, so the loads run in a process of their own.
"""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

LOADER = """
import json, sys, warnings, tokfw
for line in sys.stdin:
    source, options = json.loads(line)
    with warnings.catch_warnings(record=True, action="always", category=tokfw.TokfwWarning) as caught:
        try:
            tok = tokfw.load(source, **options)
            result = {"vocab": tok.get_vocab(), "eos": tok.eos_token, "template": tok.chat_template}
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}"}
    warned = [str(w.message) for w in caught if w.category is tokfw.TokfwWarning]
    print(json.dumps(result | {"warnings": warned}), flush=True)
"""


def words(*tokens):
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    return json.dumps({"model": {"type": "WordLevel", "vocab": vocab, "unk_token": tokens[0]}})


FILES = {
    "tokenizer.json": words("?", "</s>"),
    "tokenizer_config.json": '{"eos_token": "</s>"}',
    "chat_template.jinja": "a",
    "additional_chat_templates/rag.jinja": "b",
    "model.safetensors": "weights",
}
LOADED = {
    "vocab": {"?": 0, "</s>": 1},
    "eos": "</s>",
    "template": {"default": "a", "rag": "b"},
    "warnings": [],
}
RANKS = "".join(f"{token} {rank}\n" for rank, token in enumerate(["YQ==", "Yg==", "YWI="]))


def digest(value):
    return hashlib.sha1(repr(value).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves `models`: each repo's revisions, and their files. A number is a file of that size."""

    def do_GET(self):
        hub, path = self.server, unquote(self.path.partition("?")[0])
        hub.requests.append((self.command, path))
        fault = next((fault for part, fault in hub.faults.items() if part in path), None)
        if fault == "hang up":
            return None
        if fault:
            return self.reply(*fault)
        owner, model, verb, revision, name = [*path.removeprefix("/api/models")[1:].split("/", 4), *[""] * 4][
            :5
        ]
        if (revisions := hub.models.get(f"{owner}/{model}")) is None:
            return self.reply(401, "RepoNotFound")
        files = next((f for branch, f in revisions.items() if revision in (branch, digest(f))), None)
        if files is None:
            return self.reply(404, "RevisionNotFound")
        return self.list(files, name) if verb == "tree" else self.send(files, name)

    do_HEAD = do_GET

    def list(self, files, folder):
        entries = [
            {"type": "file", "path": name, "oid": "0", "size": file if isinstance(file, int) else len(file)}
            for name, file in files.items()
            if os.path.dirname(name) == folder
        ]
        self.reply(200, body=json.dumps(entries)) if entries else self.reply(404, "EntryNotFound")

    def send(self, files, name):
        headers = {"X-Repo-Commit": digest(files), "ETag": digest(files.get(name))}
        if name not in files:
            return self.reply(404, "EntryNotFound", headers=headers)
        if isinstance(files[name], int):
            return self.reply(200, headers=headers | {"Content-Length": files[name]})
        return self.reply(200, body=files[name], headers=headers)

    def reply(self, status, code=None, body="", headers=()):
        self.send_response(status)
        headers = {"Content-Length": len(body.encode())} | dict(headers)
        for header in (headers | ({"X-Error-Code": code} if code and not self.server.mirror else {})).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def loader(server, **settings):
    env = {k: v for k, v in os.environ.items() if not k.upper().startswith(("HF_", "HUGGING"))}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": server.home, "no_proxy": "*"}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"} | settings
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", LOADER], env=env, cwd=server.home, **pipes) as process:

        def load(source, **options):
            print(json.dumps([source, options]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield load


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.home = str(tmp_path_factory.mktemp("hub"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with loader(server) as server.load:
            yield server
        server.shutdown()


@pytest.fixture
def hub(server, request):
    """The hub with one model, `hub.repo`, of which the cache knows nothing."""
    server.repo = f"tests/model-{digest(request.node.name)[:8]}"
    server.revisions = {"main": dict(FILES)}
    server.models, server.faults, server.requests = {server.repo: server.revisions}, {}, []
    server.mirror = False
    return server


def downloads(hub):
    return {path.split("/", 5)[5] for verb, path in hub.requests if verb == "GET" and "/resolve/" in path}


@pytest.mark.parametrize("mirror", [False, True])
def test_model_comes_with_its_side_files_and_without_its_weights(hub, mirror):
    hub.mirror = mirror
    assert hub.load(hub.repo) == LOADED
    assert downloads(hub) == FILES.keys() - {"model.safetensors"}


def test_second_load_downloads_nothing_but_sees_a_new_commit(hub):
    hub.load(hub.repo)
    hub.requests.clear()
    assert (hub.load(hub.repo), downloads(hub)) == (LOADED, set())
    hub.revisions["main"] = {"tokenizer.json": words("new")}
    assert hub.load(hub.repo) == {"vocab": {"new": 0}, "eos": None, "template": None, "warnings": []}


def test_revision_is_a_branch_or_a_commit(hub):
    hub.revisions["old"] = {"tokenizer.json": words("old")}
    assert hub.load(hub.repo, revision="old")["vocab"] == {"old": 0}
    assert hub.load(hub.repo, revision=digest(FILES)) == LOADED
    assert "no revision 'olf'" in hub.load(hub.repo, revision="olf")["error"]
    assert hub.load(hub.repo, revision=3)["error"].startswith("InputError")


@pytest.mark.parametrize(
    ("files", "options", "vocab"),
    [
        ({"vocab.json": '{"a": 0, "aa": 1}', "merges.txt": "a a\n"}, {}, {"a": 0, "aa": 1}),
        ({"vocab.txt": "[UNK]\na\n"}, {}, {"[UNK]": 0, "a": 1}),
        ({"any.tiktoken": RANKS}, {"pattern": "."}, {"a": 0, "b": 1, "ab": 2}),
    ],
)
def test_model_without_a_tokenizer_json_loads_and_then_loads_from_the_cache(hub, files, options, vocab):
    hub.revisions["main"] = files
    assert hub.load(hub.repo, **options)["vocab"] == vocab
    hub.faults = {"/": "hang up"}
    assert hub.load(hub.repo, **options)["vocab"] == vocab


@pytest.mark.parametrize("fault", ["hang up", (503,), (429,), (401, "GatedRepo")])
def test_cache_stands_in_after_one_failed_request(hub, fault):
    hub.load(hub.repo)
    hub.faults, hub.requests = {"/": fault}, []
    assert hub.load(hub.repo) == LOADED
    assert len(hub.requests) == 1


def test_offline_mode_sends_no_request(hub):
    hub.load(hub.repo)
    hub.requests.clear()
    with loader(hub, HF_HUB_OFFLINE="1") as load:
        assert load(hub.repo) == LOADED
        assert "HF_HUB_OFFLINE" in load("tests/other")["error"]
    assert hub.requests == []


@pytest.mark.parametrize(
    ("fault", "cause", "cure"),
    [
        ((401, "RepoNotFound"), "no such model", "spelling"),
        ((404,), "no such model", "spelling"),
        ((403,), "does not let you see it", "hf auth login"),
        ((401, "GatedRepo"), "is gated", "Accept its terms"),
        ((403, "GatedRepo"), "is gated", "hf auth login"),
        ("hang up", "out of reach", "Check the network"),
        ((500,), "out of reach", "Check the network"),
        ((200, None, "<html>Log in to this network</html>"), "out of reach", "Check the network"),
    ],
)
def test_failure_names_the_model_the_cause_and_the_cure(hub, fault, cause, cure):
    hub.faults = {"/": fault}
    error = hub.load(hub.repo)["error"]
    assert error.startswith(f"LoadError: {hub.repo}: ")
    assert cause in error and cure in error and "\n" not in error


def test_id_that_the_hub_forbids_is_refused_without_a_request(hub):
    assert "a hub id looks like" in hub.load("tests/a--b")["error"]
    assert hub.requests == []


@pytest.mark.parametrize("name", ["tokenizer_config.json", "tree"])
def test_side_file_that_fails_is_an_error_and_not_left_out(hub, name):
    hub.faults = {name: (400,) if "." in name else (507,)}
    assert "a download from the hub failed" in hub.load(hub.repo)["error"]


def test_cache_without_the_config_is_reported(hub):
    hub.faults = {"tokenizer_config.json": "hang up"}
    hub.load(hub.repo)
    hub.faults = {"/": "hang up"}
    (warning,) = hub.load(hub.repo)["warnings"]
    assert "no tokenizer_config.json" in warning


def test_cache_of_a_model_that_has_no_config_is_complete(hub):
    hub.revisions["main"] = {"tokenizer.json": words("?")}
    hub.load(hub.repo)
    hub.faults = {"/": "hang up"}
    assert hub.load(hub.repo) == {"vocab": {"?": 0}, "eos": None, "template": None, "warnings": []}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"model.safetensors": 1 << 30}, "holds no tokenizer"),
        ({"q4.gguf": 1 << 30, "q8.gguf": 1 << 31}, "inside weights. Download q4.gguf"),
        ({"tokenizer.json": 1 << 30}, "tokenizer.json holds more than 256 MB"),
    ],
)
def test_large_files_are_never_downloaded(hub, files, message):
    hub.revisions["main"] = files
    assert message in hub.load(hub.repo)["error"]
    assert downloads(hub) == set()


def test_damaged_file_is_named_with_its_model(hub):
    hub.revisions["main"]["tokenizer.json"] = words("?")[:30]
    assert f"{hub.repo}/tokenizer.json is cut off" in hub.load(hub.repo)["error"]
