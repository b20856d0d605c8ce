"""Chat: choosing and rendering a template, and bad input."""

import dataclasses
import datetime
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import pytest
import real

import tokfw
from tokfw import InputError
from tokfw.chat import Chat

DEMO = tokfw.load("demo")
HI = [{"role": "user", "content": "Hi"}]
TURN = "<|im_start|>user\nHi<|im_end|>\n"
PROMPT = TURN + "<|im_start|>assistant\n"


def render(template, messages=HI, **variables):
    return Chat(DEMO, template).render(messages, **variables)


def test_chatml_frames_a_turn_and_opens_the_next():
    assert render("chatml") == TURN
    assert render("chatml", add_generation_prompt=True) == PROMPT
    assert render("chatml", add_generation_prompt=True, enable_thinking=True) == PROMPT
    closed = render("chatml", add_generation_prompt=True, enable_thinking=False)
    assert closed == PROMPT + "<think>\n\n</think>\n\n"


def test_chatml_writes_tools_calls_and_results():
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
    messages = [
        {"role": "system", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": {"sum": 1}},
    ]
    text = render("chatml", messages, tools=[{"name": "add"}])
    assert text.startswith(
        '<|im_start|>system\nBe brief.\n\nYou can call these tools:\n<tools>\n{"name": "add"}\n'
    )
    assert text.endswith(
        '<|im_start|>assistant\n<tool_call>\n{"name": "add", "arguments": {"a": 1}}\n</tool_call><|im_end|>\n'
        '<|im_start|>tool\n{"sum": 1}<|im_end|>\n'
    )


def test_chatml_refuses_a_part_that_is_not_text():
    with pytest.raises(InputError, match="not a content part of type image"):
        render("chatml", [{"role": "user", "content": [{"type": "image"}]}])


def test_the_demo_has_the_built_in_template():
    assert DEMO.chat_template == resources.files("tokfw.chat").joinpath("chatml.jinja").read_text()
    assert Chat(DEMO).render(HI) == Chat(DEMO.replace(chat_template="chatml")).render(HI) == TURN


def test_role_tokens_are_variables_that_the_caller_can_override():
    tok = DEMO.replace(eos_token="<|endoftext|>")
    chat = Chat(tok, "{{ bos_token }}|{{ eos_token }}|{{ tools }}|{{ documents }}")
    assert chat.render([]) == "|<|endoftext|>|None|None"
    assert DEMO.eos_token_id in chat.encode([], eos_token="<|im_end|>").ids


def test_named_templates_are_chosen_by_name_or_by_the_presence_of_tools():
    tok = DEMO.replace(chat_template={"default": "plain", "tool_use": "tools", "rag": "documents"})
    assert [Chat(tok).render(HI), Chat(tok).render(HI, tools=[])] == ["plain", "tools"]
    assert Chat(tok, "rag").render(HI, tools=[]) == "documents"
    with pytest.raises(InputError, match=r"no default chat template.*: rag"):
        Chat(DEMO.replace(chat_template={"rag": "documents"}))


def test_a_template_is_found_in_a_folder_and_in_gguf(tmp_path):
    tok = DEMO.replace(chat_template="{{ messages[0].content }}!")
    tok.save(f"{tmp_path}/model/")
    tok.save(tmp_path / "model.gguf", format="gguf")
    assert [Chat(tokfw.load(tmp_path / name)).render(HI) for name in ("model", "model.gguf")] == ["Hi!"] * 2


def test_no_second_bos_is_added():
    chat = Chat(real.ours("mistral-v1").replace(bos_token="<s>"), "{{ bos_token }}{{ messages[0].content }}")
    assert chat.encode(HI).ids == [1, 15359]


def test_stored_truncation_and_padding_do_not_apply():
    tok = DEMO.replace(truncation=tokfw.Truncation(2), padding=tokfw.Padding(100))
    assert Chat(tok).encode(HI).ids == DEMO.encode(TURN).ids


def test_tojson_keeps_key_order_and_escapes_nothing():
    assert render("{{ x | tojson }}", x={"z": "é<", "a": 1}) == '{"z": "é<", "a": 1}'


def test_templates_have_strftime_now_and_trimmed_blocks():
    before = datetime.date.today().year
    year = render('  {% if true %}\n{{ strftime_now("%Y") }}{% endif %}')
    assert year in (str(before), str(datetime.date.today().year))


def test_keys_that_hold_none_are_dropped_and_messages_are_not_changed():
    messages = [{"role": "user", "content": "Hi", "name": None}]
    assert render("{{ messages[0] | list }}", messages) == "['role', 'content']"
    assert messages == [{"role": "user", "content": "Hi", "name": None}]


def test_messages_may_be_dataclasses_or_models_and_come_from_an_iterator():
    @dataclasses.dataclass
    class Message:
        role: str
        content: str

    class Model:
        def model_dump(self):
            return HI[0]

    assert render("chatml", iter([Message("user", "Hi"), Model()])) == TURN * 2


def test_a_chat_and_its_encoding_can_be_pickled():
    messages = [*HI, {"role": "assistant", "content": "Yes"}]
    encoding = Chat(DEMO).encode(messages)
    assert pickle.loads(pickle.dumps(Chat(DEMO))).encode(messages) == encoding
    copy = pickle.loads(pickle.dumps(encoding))
    assert (copy.assistant_mask, copy.message_spans) == (encoding.assistant_mask, encoding.message_spans)
    inexact = pickle.loads(pickle.dumps(Chat(DEMO, "{{ messages[1].content }}").encode(messages)))
    with pytest.raises(InputError, match="cannot be worked out"):
        _ = inexact.assistant_mask


def test_a_batch_is_each_conversation_encoded_alone_and_a_bad_one_is_named():
    chat, conversations, tools = Chat(DEMO), [HI, HI * 2], [{"name": "add"}]
    expected = [chat.encode(messages, True, tools=tools) for messages in conversations]
    assert chat.encode_batch(iter(conversations), True, tools=iter(tools)) == expected
    with pytest.raises(InputError, match=r"conversation 1 of the batch: messages\[0\] must be a dict"):
        chat.encode_batch([HI, ["Hi"]])


def test_the_template_gets_every_named_token_as_a_marker():
    chat = Chat(DEMO.replace(extra_roles={"image_token": "<|im_start|>"}), "{{ image_token }}")
    assert chat.encode([]).ids == [DEMO.token_to_id("<|im_start|>")]


def test_threads_can_share_a_chat():
    chat, chats = Chat(DEMO), [[{"role": "user", "content": f"{i}<|im_end|>"}] * 30 for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(chat.encode, chats)) == list(map(chat.encode, chats))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\n{% if %}", "does not parse, at line 2"),
        ("{% generation %}", "does not parse.*endgeneration"),
        ("{{ 1 | nonsense }}", "does not parse.*nonsense"),
        ("{% break %}", "does not parse"),
        pytest.param("{{ " + "(" * 500 + "1" + ")" * 500 + " }}", "does not parse", id="deep"),
        ("{% autoescape true %}{% endautoescape %}", "cannot use autoescape"),
        ("chatlm", "no chat template named 'chatlm'.*chatml"),
        ("", "is empty"),
        (5, "the template must be a str"),
    ],
)
def test_a_bad_template_is_refused_at_once(template, message):
    with pytest.raises(InputError, match=message):
        Chat(DEMO, template)


def test_a_tokenizer_without_a_template_says_what_to_do():
    with pytest.raises(InputError, match=r'no chat template.*"chatml"'):
        Chat(DEMO.replace(chat_template=None))


@pytest.mark.parametrize("method", [Chat.render, Chat.encode])
@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ raise_exception('Roles must alternate') }}", "refuses .* line 2: Roles must alternate"),
        ("{{ messages[0].content + 1 }}", "failed .* line 1: can only concatenate str"),
        ("{{ messages[5].content }}", "failed .* no element 5"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ '%c' % 55296 }}", "lone surrogate"),
    ],
)
def test_a_failing_template_is_quoted_with_its_line(method, template, message):
    with pytest.raises(InputError, match=message):
        method(Chat(DEMO, template), HI)


def holding_itself():
    message = {"role": "user", "content": []}
    message["content"].append(message)
    return message


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("Hi", "must be a dict"),
        (None, "must be a dict"),
        ({"content": "Hi"}, 'needs a "role"'),
        ({"role": 1, "content": "Hi"}, 'needs a "role"'),
        ({"role": "user", "text": "Hi"}, 'has no "content"'),
        ({"role": "assistant", "content": None}, 'has no "content"'),
        ({"role": "user", "content": 5}, "must be a string or a list"),
        ({"role": "user", "content": b"Hi"}, "must be a string or a list"),
        ({"role": "tool", "content": b"Hi"}, "must be a string or a list"),
        ({"role": "user", "content": [5]}, "must be a string or a list"),
        ({"role": "user", "content": "\ud800"}, "lone surrogate"),
        ({"role": "assistant", "tool_calls": "add"}, "must be a list of dicts"),
        (holding_itself(), "holds itself"),
    ],
    ids=lambda value: "",
)
def test_a_malformed_message_is_named_by_its_position(second, message):
    with pytest.raises(InputError, match=r"messages\[1\].*" + message):
        Chat(DEMO).encode([*HI, second])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"messages": "Hi"}, "the messages must be a list"),
        ({"messages": HI[0]}, "the messages must be a list"),
        ({"tools": {"name": "add"}}, "tools must be a list"),
        ({"tools": [len]}, r"tools\[0\] must be a dict"),
        ({"documents": ["text"]}, r"documents\[0\] must be a dict"),
        ({"add_generation_prompt": "no"}, "must be True or False"),
        ({"continue_final_message": True, "add_generation_prompt": True}, "Choose one"),
        ({"continue_final_message": True, "messages": []}, "needs a message to continue"),
        ({"continue_final_message": "reasoning"}, 'no text in "reasoning"'),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Chat(DEMO).render(**{"messages": HI} | arguments)


def test_the_example_frames_a_chat_and_streams_the_answer(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "chat_from_scratch.py")
    assert capsys.readouterr().out == (
        "<|im_start|>user\nWhat does the marker <|im_end|> do?<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n\nIt ends a turn 🦩\n"
    )
