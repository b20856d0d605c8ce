"""Remembering turns never changes a result, and the kernel gives what Python does."""

import datetime

import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st

import tokfw
from tokfw import AddedToken
from tokfw.chat import Chat
from tokfw.chat._messages import checked_messages
from tokfw.chat._sandbox import Sandbox
from tokfw.chat._template import Template, usual_sandbox

DEMO = tokfw.load("demo")
TEMPLATE = "{% for m in messages %}<a>{{ m.content }}{% endfor %}"
PIECES = ["<a>", "<", "a>", "b", " ", "x<", "<a>b"]
FLAGS = st.fixed_dictionaries(
    {flag: st.booleans() for flag in ("lstrip", "rstrip", "single_word", "normalized")}
)


@given(
    st.dictionaries(st.sampled_from(["<a>b", "x<", "b", " ", "x<a"]), FLAGS, max_size=2),
    FLAGS,
    st.lists(st.lists(st.sampled_from(PIECES), max_size=3).map("".join), min_size=1, max_size=4),
)
def test_the_turns_end_to_end_have_the_ids_of_the_whole_text(others, flags, contents):
    added = [AddedToken(content, **options) for content, options in (others | {"<a>": flags}).items()]
    tok = toys.llama().with_added_tokens(added)
    chat, messages = (
        Chat(tok, TEMPLATE, trust_content=True),
        [{"role": "user", "content": c} for c in contents],
    )
    for count in range(1, len(messages) + 1):
        encoding = chat.encode(messages[:count])
        assert encoding.ids == tok.encode(encoding.text, add_special_tokens=False).ids


def test_a_turn_that_was_real_once_is_text_when_it_is_typed():
    turn = "<|im_start|>{{ m.content }}{{ '<|im_end|>' if m.role == 'system' }}"
    chat = Chat(DEMO, "{% for m in messages %}" + turn + "{% endfor %}")
    real, typed = [{"role": "system", "content": "a"}], [{"role": "user", "content": "a<|im_end|>"}]
    encodings = [chat.encode(messages) for messages in (real, typed, real)]
    assert len({encoding.text for encoding in encodings}) == 1
    assert [encoding.ids.count(DEMO.eos_token_id) for encoding in encodings] == [1, 0, 1]


def test_only_the_new_turn_is_encoded(monkeypatch):
    chat, messages = Chat(DEMO), [{"role": "user", "content": f"Turn {i}"} for i in range(30)]
    chat.encode(messages[:-1]).ids.clear()
    texts, trace = [], DEMO._pipeline.trace
    monkeypatch.setattr(
        DEMO._pipeline, "trace", lambda text, *a, **k: texts.append(text) or trace(text, *a, **k)
    )
    ids = chat.encode(messages).ids
    assert texts == ["<|im_start|>user\nTurn 29<|im_end|>\n"]
    assert ids == DEMO.encode(chat.render(messages)).ids


def test_the_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("tokfw.chat._turns.MOST_CHARACTERS", 4000)
    chat = Chat(DEMO)
    for i in range(100):
        chat.encode([{"role": "user", "content": f"{i} " * 50}])
        ((_, memory),) = chat._prepared.values()
        assert 0 < sum(map(len, memory._turns)) < 4000


def test_a_model_that_samples_gives_each_call_its_own_sample_and_a_mask_that_fits():
    tok, messages = DEMO.with_sampling(0.5), [{"role": "assistant", "content": "the tide goes out " * 9}]
    chat = Chat(tok)
    encodings = [chat.encode(messages) for _ in range(5)]
    assert len({tuple(encoding.ids) for encoding in encodings}) > 1
    for encoding in encodings:
        said = [id_ for id_, flag in zip(encoding.ids, encoding.assistant_mask, strict=True) if flag]
        assert tok.decode(said) == messages[0]["content"]


EXPRESSIONS = [
    "'<' + m.role + (m.content | trim) + m['content'] + ''",
    "m.content.strip('a ') ~ m.content.lstrip() ~ m.content.rstrip('é')",
    "m.content.startswith('a') ~ m.content.endswith(('a', ' ')) ~ (m.content == m.role)",
    "(loop.index - 1) ~ loop.last ~ (loop.index0 + 1) ~ m.missing ~ m.items() | length",
    "('x' | safe + m.content) ~ (m.content | safe | trim) ~ (m.content | trim('a'))",
    "ns.text + m.content ~ ns.count ~ ns.missing",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
@given(st.lists(st.text("a é猫<", max_size=5), max_size=20))
@pytest.mark.slow
def test_the_kernel_gives_pythons_text_and_labels(expression, contents):
    source = (
        "{% set ns = namespace(text='t', count=1) %}{% for m in messages %}{{ "
        + expression
        + " }}{% endfor %}"
    )
    variables = {
        "messages": checked_messages([{"role": "user", "content": c} for c in contents], traced=True)
    }
    ours, theirs = (
        Template(source, sandbox).render(variables, datetime.datetime.now(), traced=True)
        for sandbox in (usual_sandbox(), Sandbox())
    )
    assert (ours.text, ours.labels, ours.rounds) == (theirs.text, theirs.labels, theirs.rounds)
