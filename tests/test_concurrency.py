"""One tokenizer in many threads and processes, under Ctrl-C, and over a long life."""

import copy
import os
import pickle
import random
import subprocess
import sys
import sysconfig
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import samples
import toys

import tokfw
from tokfw_plugins import normalizers, pre_tokenizers, spm_gguf
from tokfw_plugins.unigram import Unigram

compiled_only = pytest.mark.skipif(not tokfw.accelerated(), reason="the kernels are not in use")
PIECES = ["<unk>", "▁", "a", "e", "s", "t", "▁a", "st", "é"]


class Reversing(tokfw.Normalizer):
    def normalize(self, text):
        return [tokfw.Edit(0, len(text), text[::-1])]


MAKERS = {
    "demo": lambda: tokfw.load("demo"),
    "wordpiece": toys.bert,
    "byte fallback": toys.llama,
    "unigram": lambda: tokfw.Tokenizer(
        Unigram([(piece, -1.5) for piece in PIECES], 0),
        normalizer=normalizers.NFKC(),
        pre_tokenizer=pre_tokenizers.Metaspace(),
    ),
    "merge by score": lambda: spm_gguf.from_vocab(PIECES, range(9), [2] + [1] * 8),
    "a stage in Python": lambda: toys.roberta().replace(normalizer=Reversing()),
}
# A call gives up the GIL only for a long text.
TEXTS = ["".join(random.Random(size).choices(samples.ATOMS, k=size)) for size in (0, 5, 40, 2000, 2500)]


def everything(tok, text):
    encoding = tok.encode(text)
    batch = [e.ids for e in tok.encode_batch([text, text[:9]])]
    return encoding.ids, encoding.offsets, batch, tok.count(text), tok.decode(encoding.ids)


def run_script(folder, code, *arguments):
    """What a new Python prints. A warning is an error, and the time limit only ends a deadlock."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(code), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-W", "error", script, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(Path(toys.__file__).parent)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", MAKERS)
def test_threads_that_share_a_new_tokenizer_get_what_one_thread_gets(kind, frequent_switches):
    alone, shared, start = MAKERS[kind](), MAKERS[kind](), threading.Barrier(8)
    expected = {text: everything(alone, text) for text in TEXTS}

    def work(seed):
        start.wait()
        return {text: everything(shared, text) for text in random.Random(seed).sample(TEXTS, len(TEXTS))}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [expected] * 8


@compiled_only
@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python always has the GIL")
def test_no_kernel_turns_the_gil_back_on(tmp_path):
    code = """
        import importlib, sys, tokfw, tokfw_plugins
        from importlib.machinery import EXTENSION_SUFFIXES
        from pathlib import Path

        for package in (tokfw, tokfw_plugins):
            folder = Path(package.__file__).parent
            for path in folder.rglob("*" + EXTENSION_SUFFIXES[-1]):
                *folders, name = path.relative_to(folder).parts
                importlib.import_module(".".join([package.__name__, *folders, name.partition(".")[0]]))
        tokfw.load("demo").encode("a")
        print(sys._is_gil_enabled())
    """
    assert run_script(tmp_path, code) == "False\n"


def test_threads_that_make_the_first_load_together_all_find_the_plugins(tmp_path):
    code = """
        import threading, tokfw
        from concurrent.futures import ThreadPoolExecutor

        start = threading.Barrier(8)

        def first_use(_):
            start.wait()
            tok = tokfw.load("demo")
            return tok.decode(tok.encode("a cat").ids)

        with ThreadPoolExecutor(8) as pool:
            print(set(pool.map(first_use, range(8))))
    """
    assert run_script(tmp_path, code) == "{'a cat'}\n"


def test_a_component_may_call_the_tokenizer_that_is_running_it():
    class Counting(tokfw.Normalizer):
        def normalize(self, text):
            return [tokfw.Edit(0, 1, "a" * tok.count("bbb"))] if text[0] == "?" else []

    tok = toys.roberta().replace(normalizer=Counting(), post_processor=None)
    assert tok.encode("?c").ids == [97, 97, 97, 99]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_used_tokenizer_and_its_model_can_be_cloned(kind, clone):
    tok = MAKERS[kind]()
    expected = everything(tok, TEXTS[2])
    assert everything(clone(tok), TEXTS[2]) == expected
    assert everything(tok.replace(model=clone(tok.model)), TEXTS[2]) == expected


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_get_the_ids_of_a_parent_that_has_used_threads(tmp_path, method):
    code = """
        import multiprocessing, sys, tokfw, toys

        TEXTS = [f"a b é {number} " * 400 for number in range(30)]
        INHERITED = [tokfw.load("demo"), toys.bert()]

        def work(tok):
            tok = INHERITED[tok] if isinstance(tok, int) else tok
            ids, bounds = tok.encode_batch_flat(TEXTS, threads=3)
            return ids, bounds, tok.decode(ids[:50]), tok.encode("é b").offsets

        if __name__ == "__main__":
            expected = list(map(work, INHERITED))
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                print(pool.map(work, [0, 1, *INHERITED]) == expected * 2)
    """
    assert run_script(tmp_path, code, method) == "True\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no interval timer")
@pytest.mark.parametrize(("call", "threads"), [("encode_batch", 1), ("encode_batch_flat", 3)])
def test_ctrl_c_stops_a_long_batch_and_leaves_the_tokenizer_usable(tmp_path, call, threads):
    code = """
        import signal, sys, threading, toys

        tok = toys.bert()
        tok.encode("warm up")
        terabyte = [" " * 10_000_000] * 100_000
        # This timer counts the process's own work, so it rings inside the batch however busy the machine is.
        signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
        try:
            getattr(tok, sys.argv[1])(terabyte, threads=int(sys.argv[2]))
        except KeyboardInterrupt:
            print(threading.active_count(), tok.encode("a b").ids)
    """
    assert run_script(tmp_path, code, call, threads) == "1 [2, 4, 5, 3]\n"


LEAK_CHECK = """
    import contextlib, gc, mmap, sys, tokfw, toys
    from tokfw_plugins import spm_gguf

    demo, bert = tokfw.load("demo"), toys.bert()
    text = "The cât<|endoftext|> sat, 猫"
    ids = demo.encode(text).ids

    def calls():
        for _ in range(10):
            demo.encode(text)
        demo.encode(text).offsets, bert.encode(text, text).tokens, demo.count(text)
        demo.decode(ids), demo.decode(ids[:-1]), bert.decode([4, 5])
        demo.encode_batch([text, ""]), demo.encode_batch_flat([text])
        for refused, argument in [(demo.encode, "\\ud800"), (demo.decode, [5, -1])]:
            with contextlib.suppress(tokfw.InputError):
                refused(argument)

    def tokenizers():
        for kind in ("merge", "unigram"):
            spm_gguf.from_vocab(["<unk>", "a", "aa"], [0, -1, -2], [2, 1, 1], algorithm=kind).encode(text)
        for tok in (toys.bert(), toys.roberta()):
            tok.decode(tok.encode(text).ids), tok.encode(text).offsets

    def usage_after(rounds):
        for number in range(rounds):
            globals()[sys.argv[1]]()
            if number % (rounds // 20) == 0:
                gc.collect()
        gc.collect()
        with open("/proc/self/statm") as pages:
            size = int(pages.read().split()[0]) * mmap.PAGESIZE
        return size, sys.getallocatedblocks(), sys.getrefcount(text) + sys.getrefcount(max(ids))

    before, after = usage_after(40), usage_after(int(sys.argv[2]))
    print(*(new - old for old, new in zip(before, after)))
"""


@compiled_only
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_million_calls_leak_nothing(tmp_path):
    """Each round has twenty calls. The smallest allocation, lost once in each, would come to 1.6 MB."""
    size, objects, references = map(int, run_script(tmp_path, LEAK_CHECK, "calls", 50_000).split())
    assert (size < 1 << 20, objects < 1000, references) == (True, True, 0), (size, objects)


@compiled_only
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_dropped_tokenizer_gives_its_memory_back(tmp_path):
    """The kernels of one round take more than 30 MB of addresses."""
    size, objects, _ = map(int, run_script(tmp_path, LEAK_CHECK, "tokenizers", 40).split())
    assert (size < 30 << 20, objects < 1000) == (True, True), (size, objects)


@compiled_only
@pytest.mark.parametrize("call", ["encode_batch", "encode_batch_fast", "encode_batch_flat"])
@pytest.mark.parametrize(
    ("threads", "variable", "expected"), [(1, "", 1), (3, "", 3), (None, "1", 1), (None, "4", 4), (2, "4", 2)]
)
def test_the_number_of_threads_is_the_argument_or_else_the_variable(
    monkeypatch, call, threads, variable, expected
):
    tok, texts = toys.bert(), [f"{letter} " * 20_000 for letter in "abcdefghijklmnop"]
    alone, started, start = getattr(tok, call)(texts, threads=1), [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    monkeypatch.setenv("TOKFW_THREADS", variable)
    batch = getattr(tok, call)(texts, threads=threads)
    assert 1 + len(started) == expected
    assert batch == alone if call.endswith("flat") else [e.ids for e in batch] == [e.ids for e in alone]
    assert not any(thread.is_alive() for thread in started)


@pytest.mark.parametrize("variable", ["0", "-1", "two", "1.5"])
def test_a_variable_that_is_no_number_of_threads_is_refused(monkeypatch, variable):
    monkeypatch.setenv("TOKFW_THREADS", variable)
    with pytest.raises(tokfw.InputError, match="TOKFW_THREADS must be a number"):
        toys.bert().encode_batch(["a"])


def test_a_bad_text_in_a_threaded_batch_is_named():
    with pytest.raises(tokfw.InputError, match="item 5 of the batch has a lone surrogate"):
        toys.bert().encode_batch_flat([" " * 40_000] * 5 + ["\ud800", " " * 40_000] * 3, threads=3)
