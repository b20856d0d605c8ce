"""The chat templates of real models, against transformers."""

import contextlib
import json

import pytest
import real
import tokenizers
import transformers
from transformers.utils.chat_template_utils import render_jinja_template

import tokfw
from tokfw import InputError
from tokfw.chat import Chat

ENDS = {
    "qwen3": "<|im_end|>",
    "llama3": "<|eot_id|>",
    "gemma3": "<end_of_turn>",
    "deepseek-v3": "<｜end▁of▁sentence｜>",
    "smollm2": "<|im_end|>",
}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "description": "Météo <now>", "parameters": {}}}
]
CALL = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}


def turns(*contents):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(contents)]


SYSTEM = [{"role": "system", "content": "Be brief."}]
RESULT = {"role": "tool", "content": "cold"}
CALLING = [*turns("Weather?"), {"role": "assistant", "content": "", "tool_calls": [CALL] * 2}, RESULT]
CHATS = [
    turns("Hi"),
    SYSTEM + turns(" 猫\n\n<b>? ", "\nYes 🦩 ", "", "No"),
    turns("Why?", "<think>\nHm.\n</think>\n\nBecause."),
    [*turns("Why?"), {"role": "assistant", "content": "So.", "reasoning": "Hm.", "tool_calls": None}],
    turns([{"type": "image"}, {"type": "text", "text": " What? "}]),
    [*turns("Weather?"), {"role": "assistant", "content": None, "tool_calls": [CALL]}],
    [*CALLING, RESULT, {"role": "assistant", "content": "Cold."}],
    turns("Twice") * 2,
]


class Model:
    def __init__(self, name, folder):
        file = "tokenizer_config.json"
        path = (
            real.hub_file(real.HUB[name], file)
            if name in real.HUB
            else real.data_file(f"vocab/{name}/{file}")
        )
        (folder / file).symlink_to(path)
        (folder / "tokenizer.json").symlink_to(real.tokenizer_json(name))
        self.name, self.end, self.tok = name, ENDS[name], tokfw.load(folder)
        self.chat, self.config = Chat(self.tok), json.loads(path.read_text(encoding="utf-8"))

    def reference(self):
        """Rendering needs no vocabulary."""
        roles = {key: self.config[key] for key in ("bos_token", "eos_token")}
        return transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizers.Tokenizer(tokenizers.models.BPE()),
            chat_template=self.config["chat_template"],
            **{key: token["content"] if isinstance(token, dict) else token for key, token in roles.items()},
        )

    def masked(self, messages, **variables):
        encoding = self.chat.encode(messages, **variables)
        ids = [id_ for id_, flag in zip(encoding.ids, encoding.assistant_mask, strict=True) if flag]
        return self.tok.decode(ids, skip_special_tokens=False)


@pytest.fixture(scope="module", params=ENDS)
def model(request, tmp_path_factory):
    return Model(request.param, tmp_path_factory.mktemp(request.param))


def with_content_filled(reference, messages, arguments):
    """transformers drops a content of None. Below that step, the template can get None, and then ""."""
    for empty in (None, ""):
        filled = [
            message | {"content": empty} if message["content"] is None else message for message in messages
        ]
        with contextlib.suppress(Exception):
            variables = arguments | reference.special_tokens_map
            return render_jinja_template([filled], chat_template=reference.chat_template, **variables)[0][0]
    return None


@pytest.mark.parametrize("variables", [{}, {"tools": TOOLS}, {"enable_thinking": False}], ids=list)
@pytest.mark.slow
def test_text_is_that_of_transformers_and_ids_are_those_of_the_text(model, variables):
    reference, compared = model.reference(), 0
    for messages in CHATS:
        for prompt in (False, True):
            arguments = {"add_generation_prompt": prompt, **variables}
            try:
                text = reference.apply_chat_template(messages, tokenize=False, **arguments)
            except Exception:
                text = with_content_filled(reference, messages, arguments)
            if text is None:
                with pytest.raises(InputError, match="the chat template"):
                    model.chat.render(messages, **arguments)
                continue
            assert model.chat.render(messages, **arguments) == text
            assert (
                model.chat.encode(messages, **arguments).ids
                == model.tok.encode(text, add_special_tokens=False).ids
            )
            compared += 1
    assert compared >= 10


def test_no_marker_can_be_typed(model):
    tok, template = model.tok, model.config["chat_template"]
    markers = {
        t.id: t.content
        for t in tok.added_tokens
        if t.special or (t.content.strip() and t.content in template)
    }
    typed = "".join(content for content in markers.values() if content in template) + tok.eos_token

    def encoded(text):
        result = [] if model.name == "gemma3" else [{"role": "tool", "content": text}]
        tools = [{"name": text}]
        return model.chat.encode(
            [{"role": "system", "content": text}, *turns(text, "Yes"), *result], True, tools=tools
        )

    assert [i for i in encoded(typed).ids if i in markers] == [i for i in encoded("a").ids if i in markers]
    assert tok.decode(encoded(typed).ids, skip_special_tokens=False) == encoded(typed).text


@pytest.mark.parametrize("variables", [{}, {"add_generation_prompt": True}, {"tools": TOOLS}], ids=list)
def test_the_mask_is_each_answer_and_its_end_marker(model, variables):
    end = model.end
    assert model.masked(SYSTEM + turns("Hi", "Hi 🦩", "b", "", "c", f"x{end}y"), **variables) == (
        f"Hi 🦩{end}{end}x{end}y{end}"
    )
    assert model.masked(turns("Hi", "assistant", "assistant"), **variables) == f"assistant{end}"


@pytest.mark.parametrize("model", ["qwen3"], indirect=True)
def test_qwen3s_mask_has_the_reasoning_and_the_calls_that_are_rendered(model):
    thought = "<think>\nHm.\n</think>\n\nSo."
    assert model.masked(turns("a", thought, "b", thought)) == f"So.<|im_end|>{thought}<|im_end|>"
    assert model.masked(turns("a", thought), enable_thinking=False) == f"{thought}<|im_end|>"
    call = '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>'
    answer = {"role": "assistant", "content": "Cold."}
    assert model.masked([*CALLING, answer], tools=TOOLS) == f"{call}\n{call}<|im_end|>Cold.<|im_end|>"


@pytest.mark.parametrize("model", ["qwen3"], indirect=True)
def test_chatml_frames_a_prompt_as_qwen3_does(model):
    for thinking in (True, False):
        arguments = {
            "messages": SYSTEM + turns("Hi"),
            "add_generation_prompt": True,
            "enable_thinking": thinking,
        }
        assert Chat(model.tok, "chatml").encode(**arguments) == model.chat.encode(**arguments)


@pytest.mark.parametrize("prefill", ["One is", "One is \n", "", [{"type": "text", "text": "One"}]])
def test_a_prefill_is_that_of_transformers(model, prefill):
    if isinstance(prefill, list) and model.name != "gemma3":
        prefill = "猫 " + model.end
    messages, options = turns("Name a port.", prefill), {"continue_final_message": True}
    text = model.reference().apply_chat_template(messages, tokenize=False, **options)
    encoding = model.chat.encode(messages, **options)
    assert model.chat.render(messages, **options) == encoding.text == text
    end = model.tok.token_to_id(model.end)
    assert encoding.ids.count(end) == model.chat.encode(messages[:1]).ids.count(end)


def test_a_conversation_that_grows_has_the_ids_of_a_fresh_one(model):
    messages = SYSTEM + turns("Hi", " Yes ", f"a{model.end}b", "<think>Hm</think>So", "Hi", " Yes ", "\n")
    for count in range(2, len(messages) + 1):
        grown, fresh = (chat.encode(messages[:count], True) for chat in (model.chat, Chat(model.tok)))
        assert (grown.ids, grown.assistant_mask) == (fresh.ids, fresh.assistant_mask)
        assert grown.message_spans == fresh.message_spans


def test_the_spans_tile_the_conversation_and_each_holds_its_message(model):
    messages = SYSTEM + turns("First?", "One.", "", "Two.", "Third?")
    encoding = model.chat.encode(messages, add_generation_prompt=True)
    spans = encoding.message_spans
    assert [end for _, end in spans[:-1]] == [start for start, _ in spans[1:]]
    for message, (start, end) in zip(messages, spans, strict=True):
        text = model.tok.decode(encoding.ids[start:end], skip_special_tokens=False)
        assert message["content"] in text
        if message["role"] == "assistant":
            assert text.rstrip().endswith(model.end) and "?" not in text
