"""tiktoken's names, against a server on loopback that stands in for OpenAI's."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import real
import tiktoken.load
from tiktoken_ext import openai_public

import tokfw
from tokfw import InputError, LoadError, TokfwWarning
from tokfw_plugins import format_tiktoken
from tokfw_plugins.format_tiktoken import _encodings, _fetching

RANKS = b"".join(b"%s %d\n" % (base64.b64encode(bytes([byte])), byte) for byte in range(256))
REAL_ADDRESS, REAL_ENCODINGS = _fetching._ADDRESS, dict(_encodings.ENCODINGS)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(200 if self.server.content else 503)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It serves a small file as that of r50k_base."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.content = [], RANKS
        server.url = f"http://127.0.0.1:{server.server_port}/r50k_base.tiktoken"
        server.cached = tmp_path / "cache" / hashlib.sha1(server.url.encode()).hexdigest()
        small = REAL_ENCODINGS["r50k_base"]._replace(sha256=hashlib.sha256(RANKS).hexdigest())
        monkeypatch.setitem(_encodings.ENCODINGS, "r50k_base", small)
        monkeypatch.setattr(_fetching, "_ADDRESS", server.url.replace("r50k_base", "{}"))
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_file_is_downloaded_once_to_where_tiktoken_finds_it(server):
    assert tokfw.load("r50k_base").encode("a<|endoftext|>").ids == [97, 50256]
    assert tokfw.Tokenizer.from_pretrained("r50k_base") == tokfw.load("r50k_base", local_files_only=True)
    assert tiktoken.load.read_file_cached(server.url) == RANKS
    assert server.requests == ["/r50k_base.tiktoken"]


def test_cached_file_with_the_wrong_hash_is_replaced(server):
    tokfw.load("r50k_base")
    server.cached.write_bytes(RANKS[:-9])
    with pytest.raises(LoadError, match=r"wrong hash.*local_files_only"):
        tokfw.load("r50k_base", local_files_only=True)
    assert (tokfw.load("r50k_base").vocab_size, server.cached.read_bytes()) == (257, RANKS)


@pytest.mark.parametrize(("content", "cause"), [(RANKS[:-9], "has the wrong hash"), (b"", "failed.*503")])
def test_bad_download_is_named_and_not_kept(server, content, cause):
    server.content = content
    with pytest.raises(LoadError, match=f"^r50k_base: .*{cause}.*Get {server.url}"):
        tokfw.load("r50k_base")
    assert not server.cached.parent.exists()


def test_cache_can_be_off_elsewhere_or_unwritable(server, monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    assert tokfw.load("r50k_base") == tokfw.load("r50k_base", cache_dir=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [server.cached.name]
    with pytest.warns(TokfwWarning, match="cannot be written"):
        tokfw.load("r50k_base", cache_dir=tmp_path / server.cached.name / "below")


def test_option_that_does_not_apply_to_a_name_is_refused(server):
    with pytest.raises(InputError, match="algorithm="):
        tokfw.load("r50k_base", algorithm="merge")


@pytest.mark.parametrize("name", sorted(openai_public.ENCODING_CONSTRUCTORS.keys() - {"gpt2"}))
def test_each_name_has_tiktokens_address_hash_and_special_tokens(name, monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: (url, expected_hash))
    theirs, ours = openai_public.ENCODING_CONSTRUCTORS[name](), REAL_ENCODINGS[name]
    theirs["special_tokens"].pop("<|reserved_200018|>", None)  # harmony's second name for <|endofprompt|>
    assert (REAL_ADDRESS.format(format_tiktoken._FILES[name]), ours.sha256) == theirs["mergeable_ranks"]
    assert ours.special_tokens == theirs["special_tokens"]


@pytest.mark.slow
def test_harmony_loads_from_tiktokens_cache(tmp_path, monkeypatch):
    key = hashlib.sha1(REAL_ADDRESS.format("o200k_base").encode()).hexdigest()
    (tmp_path / key).write_bytes(real.data_file("vocab/o200k_base/o200k_base.tiktoken").read_bytes())
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    tok = tokfw.load("o200k_harmony", local_files_only=True)
    assert tok.encode("<|start|>user<|message|>Hi<|end|>").ids == [200006, 1428, 200008, 12194, 200007]
    assert tok.stop_token_ids == (199999, 200002, 200012)
