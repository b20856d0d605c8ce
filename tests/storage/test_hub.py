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

import ggufs
import huggingface_hub
import model_folders
import pytest

LOADER = """
import attrs, json, sys, warnings, tokfw

@tokfw.register
@attrs.frozen
class Words(tokfw.Model):
    folder: tokfw.Asset

    def get_vocab(self):
        return {file.read_text(): id_ for id_, file in enumerate(sorted(self.folder.path.rglob("*.txt")))}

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
    """Serves `models`: each repo's revisions, and their files.

    A file is a text, a number for that many zeros, or (bytes, size) for bytes that zeros follow.
    As on the real hub, the last kind lies on another host, to which a redirect leads.
    """

    def do_GET(self):
        hub, path = self.server, unquote(self.path.partition("?")[0])
        hub.requests.append((self.command, path))
        hub.tokens[path] = self.headers["Authorization"]
        fault = next((fault for part, fault in hub.faults.items() if part in path), None)
        if fault == "hang up":
            return None
        if fault:
            return self.reply(*fault)
        parts = path.removeprefix("/api/models").removeprefix("/storage")[1:].split("/", 4)
        owner, model, verb, revision, name = [*parts, "", "", "", ""][:5]
        if (revisions := hub.models.get(f"{owner}/{model}")) is None:
            return self.reply(401, "RepoNotFound")
        files = next((f for branch, f in revisions.items() if revision in (branch, digest(f))), None)
        if files is None:
            return self.reply(404, "RevisionNotFound")
        if verb == "revision":
            siblings = [{"rfilename": name} for name in files] if hub.names_files else None
            return self.reply(200, body=json.dumps({"id": model, "sha": digest(files), "siblings": siblings}))
        if verb == "tree":
            entries = [{"type": "file", "path": name, "oid": "0", "size": 1} for name in files]
            return self.reply(200, body=json.dumps(entries))
        headers = {"X-Repo-Commit": digest(files), "ETag": digest(files.get(name))}
        match files.get(name):
            case None:
                return self.reply(404, "EntryNotFound", headers=headers)
            case int(size):
                return self.reply(200, headers=headers | {"Content-Length": size})
            case (start, size) if path.startswith("/storage"):
                return self.send_range(start, size)
            case (start, size):
                headers |= {"X-Linked-ETag": headers["ETag"], "X-Linked-Size": size}
                location = f"http://localhost:{hub.server_port}/storage{path}"
                return self.reply(302, headers=headers | {"Location": location})
            case text:
                return self.reply(200, body=text, headers=headers)

    do_HEAD = do_GET

    def send_range(self, start, size):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if self.server.knows_ranges:
            self.server.sent += last + 1 - first
            return self.reply(206, body=start[first : last + 1].ljust(last + 1 - first, b"\0"))
        return self.reply(200, body=start + bytes(1 << 17), headers={"Content-Length": size})

    def reply(self, status, code=None, body="", headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        headers = {"Content-Length": len(body)} | dict(headers)
        for header in (headers | ({"X-Error-Code": code} if code and not self.server.mirror else {})).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            with contextlib.suppress(ConnectionError):  # a reader of headers hangs up when it has enough
                self.wfile.write(body)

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
    server.mirror, server.knows_ranges, server.sent, server.tokens = False, True, 0, {}
    server.names_files = True
    return server


def downloads(hub):
    return {path.split("/", 5)[5] for verb, path in hub.requests if verb == "GET" and "/resolve/" in path}


@pytest.mark.parametrize("mirror", [False, True])
def test_model_comes_with_its_side_files_and_without_its_weights(hub, mirror):
    hub.mirror = mirror
    assert hub.load(hub.repo) == LOADED
    assert downloads(hub) == FILES.keys() - {"model.safetensors"}


@pytest.mark.parametrize("status", [403, 404])
def test_mirror_that_serves_only_files_is_asked_name_by_name(hub, status):
    hub.mirror, hub.faults = True, {"/api/": (status,)}
    assert hub.load(hub.repo) == LOADED | {"template": "a"}


def test_warm_load_makes_one_request(hub):
    hub.load(hub.repo)
    hub.requests.clear()
    assert (hub.load(hub.repo), len(hub.requests)) == (LOADED, 1)


def test_subfolder_and_filename_pick_within_a_model(hub):
    hub.revisions["main"] = {f"text/{name}": file for name, file in FILES.items()} | {"b.json": words("b")}
    assert "Pass subfolder= with one of text" in hub.load(hub.repo)["error"]
    assert hub.load(hub.repo, subfolder="text") == LOADED
    assert hub.load(hub.repo, filename="b.json")["vocab"] == {"b": 0}
    assert "has no file c.json" in hub.load(hub.repo, filename="c.json")["error"]
    assert hub.load(hub.repo, subfolder="text", local_files_only=True) == LOADED


def test_asset_comes_with_its_model(hub):
    spec = json.dumps({"model": {"type": "Words", "folder": "words"}})
    hub.revisions["main"] = {
        "tokenizer.json": spec,
        "words/a.txt": "a",
        "words/b/b.txt": "b",
        "words.txt": "c",
    }
    assert (
        hub.load(hub.repo)["vocab"] == hub.load(hub.repo, local_files_only=True)["vocab"] == {"a": 0, "b": 1}
    )
    assert "words.txt" not in downloads(hub)


def test_tree_lists_a_model_whose_description_names_no_files(hub):
    hub.names_files = False
    assert hub.load(hub.repo) == LOADED


def test_token_goes_with_every_request(hub):
    assert hub.load(hub.repo, token="hf_made_up") == LOADED
    assert {token for path, token in hub.tokens.items() if hub.repo in path} == {"Bearer hf_made_up"}


def test_cache_dir_alone_serves_a_load_without_requests(hub, tmp_path):
    hub.load(hub.repo, cache_dir=str(tmp_path))
    hub.requests.clear()
    assert hub.load(hub.repo, cache_dir=str(tmp_path), local_files_only=True) == LOADED
    assert "cache has no such model" in hub.load(hub.repo, local_files_only=True)["error"]
    assert hub.requests == []
    assert huggingface_hub.scan_cache_dir(tmp_path).warnings == []
    assert huggingface_hub.try_to_load_from_cache(hub.repo, "tokenizer.json", cache_dir=tmp_path)


def test_older_commit_stands_in_whole_when_a_download_of_a_new_one_fails(hub):
    hub.load(hub.repo)
    hub.revisions["main"] = FILES | {"tokenizer.json": words("new", "</s>")}
    hub.faults = {"tokenizer_config.json": (429,)}
    loaded = hub.load(hub.repo)
    assert (loaded["vocab"], f"commit {digest(FILES)[:8]} stands in" in loaded["warnings"][0]) == (
        LOADED["vocab"],
        True,
    )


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


@pytest.mark.parametrize("status", [400, 404, 503])
def test_side_file_that_fails_is_an_error_and_not_left_out(hub, status):
    hub.faults = {"tokenizer_config.json": (status,)}
    assert "a download from the hub failed" in hub.load(hub.repo)["error"]
    hub.faults = {"/": "hang up"}
    assert "out of reach" in hub.load(hub.repo)["error"]


def test_cache_that_another_program_filled_without_the_config_is_reported(hub, tmp_path):
    storage = tmp_path / f"models--{hub.repo.replace('/', '--')}"
    model_folders.write(storage / "snapshots" / digest(FILES), {"tokenizer.json": words("?")})
    model_folders.write(storage / "refs", {"main": digest(FILES)})
    (warning,) = hub.load(hub.repo, cache_dir=str(tmp_path), local_files_only=True)["warnings"]
    assert "no tokenizer_config.json" in warning


@pytest.mark.parametrize(
    ("files", "lacking"),
    [
        ({"tokenizer.json": words("?"), "chat_template.jinja": "a"}, ["generation_config.json"]),
        ({"tokenizer.json": words("?")}, []),
        ({"vocab.txt": "[UNK]"}, ["config.json"]),
    ],
)
def test_cache_that_another_program_filled_is_reported_if_it_may_lack_what_counts(
    hub, tmp_path, files, lacking
):
    storage = tmp_path / f"models--{hub.repo.replace('/', '--')}"
    model_folders.write(storage / "snapshots" / digest(FILES), files | {"tokenizer_config.json": {}})
    model_folders.write(storage / "refs", {"main": digest(FILES)})
    warnings = hub.load(hub.repo, cache_dir=str(tmp_path), local_files_only=True)["warnings"]
    assert [warning.split()[5] for warning in warnings] == lacking


def test_cache_of_a_model_that_has_no_config_is_complete(hub):
    hub.revisions["main"] = {"tokenizer.json": words("?")}
    hub.load(hub.repo)
    hub.faults = {"/": "hang up"}
    assert hub.load(hub.repo) == {"vocab": {"?": 0}, "eos": None, "template": None, "warnings": []}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"model.safetensors": 1 << 30}, "holds no tokenizer"),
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


@pytest.fixture
def weights(tmp_path):
    """Makes 4 GB of GGUF weights, behind a header of at least this size."""

    def make(header_size=0, **keys):
        general = {"general.license": "x" * header_size} if header_size else {}
        return ggufs.write(tmp_path / "m.gguf", general, **keys).read_bytes(), 4 << 30

    return make


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_model_of_only_gguf_files_loads_from_one_header(hub, weights, knows_ranges):
    model, hub.knows_ranges = weights(3 << 20, **ggufs.tiny_llama()), knows_ranges
    files = dict.fromkeys(["m-IQ2_XXS.gguf", "m-Q4_K_M.gguf", "m-f16.gguf"], model)
    hub.revisions["main"] = files | {"mmproj-m-f16.gguf": weights()}
    loaded = hub.load(hub.repo, token="hf_made_up")
    assert (loaded["eos"], len(loaded["vocab"]), hub.sent <= 6 << 20) == ("</s>", 265, True)
    assert {token for path, token in hub.tokens.items() if path.startswith("/storage")} == {None}
    hub.requests.clear()
    assert (hub.load(hub.repo), len(hub.requests)) == (loaded, 1)
    hub.faults = {"/": (503,)}
    assert hub.load(hub.repo) == loaded


def test_gguf_in_parts_loads_from_the_first_whichever_is_named(hub, weights):
    parts = {
        "Q8_0/m-00001-of-00002.gguf": weights(**ggufs.tiny_llama()),
        "Q8_0/m-00002-of-00002.gguf": weights(),
    }
    hub.revisions["main"] = parts
    assert [hub.load(hub.repo, filename=name)["eos"] for name in (None, *parts)] == ["</s>"] * 3


def test_header_that_fails_to_arrive_is_an_error(hub, weights):
    hub.revisions["main"], hub.faults = {"m.gguf": weights(**ggufs.tiny_llama())}, {"/storage": (500,)}
    assert "a download from the hub failed" in hub.load(hub.repo)["error"]
