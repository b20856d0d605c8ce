"""The assistant mask and the messages' spans, on small templates that each show one habit of real ones."""

import pytest
import real

import tokfw
from tokfw import InputError
from tokfw.chat import Chat
from tokfw.chat._template import Template

START, END = "<|im_start|>", "<|im_end|>"
TOK = tokfw.load("demo").with_added_tokens(["<think>", "<|user|>", "<|assistant|>", "<b>", "</think>", "<e>"])
UNTAGGED = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def masked(encoding, tok=TOK):
    ids = [id_ for id_, flag in zip(encoding.ids, encoding.assistant_mask, strict=True) if flag]
    return tok.decode(ids, skip_special_tokens=False)


@pytest.mark.parametrize(("content", "mask"), [("Yes", [1, 0]), ("Yes🦩", [1, 1, 1, 1, 0])])
def test_the_mask_covers_a_generation_block_that_ends_at_token_0_or_in_a_split_character(content, mask):
    chat = Chat(real.ours("gpt2"), "{% generation %}{{ messages[0].content }}{% endgeneration %} ok")
    assert chat.encode([user(content)]).assistant_mask == mask


def test_a_generation_block_is_followed_through_macros_and_filters():
    template = "{% macro f() %} a:{% generation %}b {% endgeneration %}{% endmacro %}x{{ f() | trim }}!"
    assert masked(Chat(TOK, template).encode([])) == "b"
    with pytest.raises(InputError, match="cannot be worked out exactly"):
        _ = Chat(TOK, template.replace("trim", "urlencode")).encode([]).assistant_mask


@pytest.mark.parametrize("template", ["chatml", UNTAGGED])
def test_empty_repeated_and_quoted_answers_are_masked_where_they_stand(template):
    messages = [assistant("assistant"), assistant(""), user("assistant"), assistant("user"), user("")]
    encoding = Chat(TOK, template).encode(messages, add_generation_prompt=True)
    assert masked(encoding) == f"assistant{END}{END}user{END}"
    header = len(TOK.encode(f"{START}assistant\n"))
    assert encoding.assistant_mask[: header + 1] == [0] * header + [1]


def test_the_mask_is_of_the_messages_as_they_were_and_is_empty_without_an_answer():
    messages = [user("a"), assistant("b")]
    encoding = Chat(TOK, UNTAGGED).encode(messages)
    messages.pop()["content"] = "changed"
    assert masked(encoding) == "b" + END
    assert masked(Chat(TOK, UNTAGGED).encode(messages, add_generation_prompt=True)) == ""


def test_a_word_mark_and_a_space_before_the_end_marker_belong_to_the_answer():
    tok = real.ours("mistral-v1")
    template = (
        "{% for m in messages %}{{ '<s>[INST] ' + m.content + ' [/INST]' if m.role == 'user' "
        "else ' ' + m.content + ' </s>' }}{% endfor %}"
    )
    encoding = Chat(tok, template).encode([user("a"), assistant("Hi there")] * 2)
    kept = [tok.id_to_token(i) for i, flag in zip(encoding.ids, encoding.assistant_mask, strict=True) if flag]
    assert kept == ["▁Hi", "▁there", "▁", "</s>"] * 2


def each(turn, after=""):
    return "{% for m in messages %}" + turn + "{% endfor %}" + after


def prompted(turn, prompt):
    return each(turn, "{% if add_generation_prompt %}" + prompt + "{% endif %}")


HEAD = "<|im_start|>{{ m.role }}\n"
PROMPT = "<|im_start|>assistant\n"
MINE = "{% if m.role == 'assistant' %}"
CALL = {"role": "assistant", "content": "", "tool_calls": [{"name": "tide", "hour": 12}]}
TALK = [user("Q"), assistant("A"), user("R"), assistant("B")]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        pytest.param(
            prompted(HEAD + MINE + "final<b>{% endif %}{{ m.content }}<|im_end|>", PROMPT),
            f"final<b>A{END}final<b>B{END}",
            id="the model writes a channel after the prompt",
        ),
        pytest.param(
            prompted(HEAD + "{{ m.content }}{{ '<e>' if loop.last else '<|im_end|>' }}", PROMPT),
            f"A{END}B<e>",
            id="the last turn has its own end marker",
        ),
        pytest.param(
            prompted(HEAD + "{{ m.content }} END<e><|im_end|>\n", PROMPT),
            f"A END<e>{END}B END<e>{END}",
            id="text and several markers end a turn",
        ),
        pytest.param(
            prompted(HEAD + "{{ m.content }}<|im_end|>", PROMPT + "<think>\n"),
            f"A{END}B{END}",
            id="only the prompt opens a reasoning block",
        ),
        pytest.param(
            prompted(HEAD + MINE + "<think>\n</think>\n{% endif %}{{ m.content }}<|im_end|>", PROMPT),
            f"A{END}B{END}",
            id="an empty reasoning block",
        ),
        pytest.param(
            each(
                HEAD + "{{ m.content }}<e>",
                "{{ '<|im_start|>assistant\n' if add_generation_prompt else eos_token }}",
            ),
            "A<e>B<e>",
            id="an EOS closes the conversation",
        ),
        pytest.param(
            each(HEAD + "{{ m.content }}<e>", PROMPT + "\n"), "A<e>B<e>", id="a prompt that nobody asked for"
        ),
        pytest.param(
            prompted(
                "{{ '<e>' if not loop.first }}" + HEAD + "{{ m.content }}", "<e>" + PROMPT + "{% else %}<e>"
            ),
            "A<e>B<e>",
            id="the next round closes a turn",
        ),
        pytest.param(
            "{% filter string %}" + prompted(HEAD + "{{ m.content }}<e>\n", PROMPT) + "{% endfilter %}",
            "A<e>B<e>",
            id="a filter around the loop",
        ),
        pytest.param(
            "{% for i in range(messages | length) %}{% set m = messages[i] %}" + HEAD + "{{ m.content }}<e>"
            "{% endfor %}{{ '<|im_start|>assistant\n' if add_generation_prompt }}",
            "A<e>B<e>",
            id="a loop over positions",
        ),
    ],
)
def test_the_mask_goes_from_the_end_of_the_prompt_through_the_end_marker(template, expected):
    encoding = Chat(TOK, template).encode(TALK)
    assert masked(encoding) == expected
    texts = [TOK.decode(encoding.ids[start:end], False) for start, end in encoding.message_spans]
    assert ["".join(filter("QARB".__contains__, text)) for text in texts] == list("QARB")
    assert all(text.startswith((START, "<e>" + START)) for text in texts)


def test_a_calls_name_that_is_repeated_before_its_result_is_not_the_models():
    turn = (
        "{% if m.role == 'tool' %}<|im_start|>{{ messages[loop.index0 - 1].tool_calls[0].name }}\n{% else %}"
        + HEAD
        + "{% endif %}{{ m.tool_calls | tojson if m.tool_calls else m.content }}<|im_end|>"
    )
    messages = [user("Q"), CALL, {"role": "tool", "content": ""}, assistant("A")]
    assert (
        masked(Chat(TOK, prompted(turn, PROMPT)).encode(messages))
        == f'[{{"name": "tide", "hour": 12}}]{END}A{END}'
    )


CALLS_OR_CONTENT = "{{ '<b>' ~ m.tool_calls[0].name ~ '</think>' if m.tool_calls else m.content }}"
RESULT = {"role": "tool", "content": "R"}


@pytest.mark.parametrize(
    "template",
    [
        pytest.param(
            each(
                HEAD + "{{ m.content }}<e>\n", "{{ '" + PROMPT + "' if add_generation_prompt and messages }}"
            ),
            id="no prompt in an empty conversation",
        ),
        pytest.param(
            each(
                HEAD + "{{ m.content }}<e>\n",
                "{{ '"
                + PROMPT
                + "' if add_generation_prompt and messages[-1:] | selectattr('role', 'eq', 'user') | list }}",
            ),
            id="a prompt only after the user",
        ),
        pytest.param(
            prompted("{{ m.role }}:\n{{ m.content }}<e>\n", "assistant:\n"), id="a header in plain text"
        ),
        pytest.param(
            prompted(
                "{{ '<|user|>' ~ m.content ~ '<|assistant|>' if m.role == 'user' else m.content ~ '<e>' }}",
                "",
            ),
            id="the user's turn writes the header",
        ),
    ],
)
def test_a_header_is_not_the_models_in_a_first_turn_or_after_another_answer(template):
    encoding = Chat(TOK, template).encode([assistant("A"), user("Q"), assistant("B"), assistant("C")])
    assert masked(encoding) == "A<e>B<e>C<e>"


@pytest.mark.parametrize(
    "after",
    [
        pytest.param("<|im_start|>assistant{{ '<b>' if add_generation_prompt }}", id="half a prompt"),
        pytest.param(
            "<|im_start|>system\nBe brief.<e>{{ '<|im_start|>assistant<b>' if add_generation_prompt }}",
            id="a turn of the template's own",
        ),
    ],
)
def test_what_the_template_always_writes_after_the_last_turn_is_not_the_models(after):
    template = each("<|im_start|>{{ m.role }}<b>{{ m.content }}<e>", after)
    assert masked(Chat(TOK, template).encode(TALK)) == "A<e>B<e>"


# As in Gemma 4's template, a call's own round of the loop writes its result, and only then the content.
RESULTS_WITHIN = each(
    "{% if m.role != 'tool' %}{% set before = messages[loop.index0 - 1] %}"
    "{% if loop.first or before.role != 'tool' %}" + HEAD + "{% endif %}{% if m.tool_calls %}"
    "{% set results = m.tool_responses or messages[loop.index : loop.index + 1] %}"
    "{{ m.tool_calls[0].name }}()<b>{% for r in results %}{{ m.tool_calls[0].name }}={{ r.content }}</think>"
    "{% endfor %}{% endif %}{{ m.content ~ '<e>' if m.content }}{% endif %}",
    "{{ '" + PROMPT + "' if add_generation_prompt and messages[-1].role == 'user' }}",
)


@pytest.mark.parametrize(
    "turn", [[CALL | {"content": "A"}, RESULT], [CALL | {"content": "A", "tool_responses": [RESULT]}]]
)
def test_a_result_within_an_answer_is_not_the_models(turn):
    encoding = Chat(TOK, RESULTS_WITHIN).encode([user("Q"), *turn, user("Q"), assistant("B")])
    assert masked(encoding) == "tide()<b>A<e>B<e>"
    texts = [TOK.decode(encoding.ids[start:end], False) for start, end in encoding.message_spans]
    assert texts[1:-2] == [f"{PROMPT}tide()<b>tide=R</think>A<e>", "R"][: len(turn)]


@pytest.mark.parametrize("content", ["", 42, []])
def test_a_result_that_leaves_no_trace_within_an_answer_is_refused(content):
    messages = [user("Q"), CALL, RESULT | {"content": content}, assistant("A")]
    with pytest.raises(InputError, match=r"messages\[2\] holds no text"):
        _ = Chat(TOK, RESULTS_WITHIN).encode(messages).assistant_mask
    assert masked(Chat(TOK, prompted(HEAD + CALLS_OR_CONTENT + "<e>", PROMPT)).encode(messages)) == (
        "<b>tide</think><e>A<e>"
    )


def test_a_calls_closing_tag_does_not_pass_for_an_end_marker_that_is_plain_text():
    encoding = Chat(TOK, prompted(HEAD + CALLS_OR_CONTENT + "[end]", PROMPT)).encode([user("Q"), CALL])
    with pytest.raises(InputError, match="no added token follows"):
        _ = encoding.assistant_mask


def test_a_last_answer_in_parts_that_the_template_drops_is_refused():
    template = prompted(HEAD + "{{ m.content if m.content is string }}<e>", PROMPT)
    encoding = Chat(TOK, template).encode([user("Q"), assistant([{"type": "text", "text": "A"}])])
    with pytest.raises(InputError, match="does not write the content"):
        _ = encoding.assistant_mask


def test_a_stop_token_that_opens_the_next_turn_ends_a_call():
    header = "{{ '<|assistant|>' if m.role == 'assistant' else '<|user|>' }}"
    chat = Chat(TOK.replace(stop_tokens=["<|user|>"]), prompted(header + CALLS_OR_CONTENT, "<|assistant|>"))
    assert masked(chat.encode([user("Q"), CALL, RESULT])) == "<b>tide</think><|user|>"


def test_a_stop_token_that_opens_the_next_turn_ends_the_answer():
    chat = Chat(
        TOK.replace(stop_tokens=["<|user|>"]), prompted("<|{{ m.role }}|>{{ m.content }}", "<|assistant|>")
    )
    assert masked(chat.encode(TALK[:3])) == "A<|user|>"


@pytest.mark.parametrize("template", ["chatml", UNTAGGED])
def test_the_mask_of_an_open_answer_goes_to_the_end(template):
    encoding = Chat(TOK, template).encode(TALK, continue_final_message=True)
    assert masked(encoding) == f"A{END}B"
    assert encoding.message_spans[-1][1] == len(encoding)


def test_a_long_conversation_is_rendered_as_often_as_a_short_one(monkeypatch):
    chat, sizes, render = Chat(TOK, prompted(HEAD + "{{ m.content }}<e>", PROMPT)), [], Template.render

    def counted(self, variables, *others):
        sizes.append(len(variables["messages"]))
        return render(self, variables, *others)

    chat.encode(TALK)
    monkeypatch.setattr(Template, "render", counted)
    assert masked(chat.encode(TALK * 100)) == "A<e>B<e>" * 100
    assert sorted(sizes) == [1, 2, 400]


def test_an_empty_answer_has_its_span_in_a_loop_over_positions():
    template = (
        "{% for i in range(messages | length) %}{% set m = messages[i] %}" + HEAD + "{{ m.content }}<e>"
        "{% endfor %}{{ '<|im_start|>assistant\n' if add_generation_prompt }}"
    )
    encoding = Chat(TOK, template).encode([user("Q"), assistant(""), user("R")])
    start, end = encoding.message_spans[1]
    assert TOK.decode(encoding.ids[start:end], False) == PROMPT + "<e>"


def test_spans_leave_out_what_stands_before_the_first_message_and_after_the_last():
    template = "<b>Be brief." + prompted(HEAD + "{{ m.content }}<e>\n", PROMPT)
    encoding = Chat(TOK, template).encode([user("Q"), assistant(""), user("")], add_generation_prompt=True)
    assert [TOK.decode(encoding.ids[start:end], False) for start, end in encoding.message_spans] == [
        f"{START}user\nQ<e>\n",
        f"{START}assistant\n<e>\n",
        f"{START}user\n<e>\n",
    ]


def test_a_message_that_is_moved_has_its_words_and_one_that_is_dropped_has_an_empty_span():
    turn = (
        "{% if m.role == 'user' %}<b>{{ messages[0].content ~ '\n' if loop.last }}{{ m.content }}{% endif %}"
    )
    encoding = Chat(TOK, each(turn)).encode([{"role": "system", "content": "S"}, *TALK[:3]])
    texts = [TOK.decode(encoding.ids[start:end], False) for start, end in encoding.message_spans]
    assert texts == ["S", "<b>Q", "", "<b>S\nR"]


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        (each("{{ m.role }}: {{ m.content }}\n"), "no added token follows"),
        (each("<|{{ m.role }}|>{{ m.content }}"), "no added token follows"),
        (each("<|{{ m.role }}|>{{ m.content }}", "<|assistant|>"), "no added token follows"),
        (each("{{ m.content if m.role == 'user' }}<|im_end|>"), "does not write the content"),
        (prompted("t{{ m.content }}<|im_end|>", "t"), "the one token 'th"),
        (prompted("<b>bot: {{ m.content }}<|im_end|>", "<b>model: "), "is not its generation prompt"),
        ("{{ messages | map(attribute='content') | list | pprint }}<|im_end|>", "mixes"),
    ],
)
def test_a_mask_that_cannot_be_exact_raises_when_it_is_read(template, reason):
    encoding = Chat(TOK, template).encode([user("ask"), assistant("he said")])
    assert encoding.ids == TOK.encode(encoding.text).ids
    with pytest.raises(InputError, match=f"cannot be worked out exactly: .*{reason}.*generation"):
        _ = encoding.assistant_mask
    assert len(encoding.message_spans) == 2
