"""Messages and tools as programs really send them."""

import datetime
import decimal
import enum
import uuid
from typing import Any, Literal

import numpy
import pytest
from transformers.utils import get_json_schema

import tokfw
from tokfw import InputError
from tokfw.chat import Chat

DEMO = tokfw.load("demo")
HI = {"role": "user", "content": "Hi"}
CALLING = {"role": "assistant", "tool_calls": [{"name": "add"}]}


@pytest.mark.parametrize(
    "message", [CALLING, CALLING | {"content": None}, CALLING | {"content": float("nan")}]
)
@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ m.content is defined }}", "False"),
        ("{{ 'none' if m.content is none else m.content + '!' }}", "none"),
        ("{{ m.content + '!' }}", "!"),
    ],
)
def test_missing_content_is_absent_or_else_none_or_else_empty(message, template, text):
    chat = Chat(DEMO, "{% set m = messages[0] %}" + template)
    assert chat.render([message]) == chat.encode([message]).text == text


class Unit(enum.Enum):
    METRE = "m"
    FATHOM = 2


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (numpy.array(["Brest", "Cork"], dtype=object), '["Brest", "Cork"]'),
        (numpy.array([{"a": numpy.array([1, 2])}]), '[{"a": [1, 2]}]'),
        (numpy.array([[0.1, 2]], "float32"), "[[0.1, 2.0]]"),
        (numpy.array(["é"]), '["é"]'),
        (numpy.bool_(False), "false"),
        (numpy.datetime64("2026-01-02T03:04:05", "ns"), '"2026-01-02T03:04:05.000000000"'),
        (datetime.date(2026, 1, 2), '"2026-01-02"'),
        (datetime.datetime(2026, 1, 2, 3, 4), '"2026-01-02T03:04:00"'),
        (decimal.Decimal("1.50"), "1.5"),
        (decimal.Decimal(-3), "-3"),
        (decimal.Decimal("0.1234567890123456789"), '"0.1234567890123456789"'),
        (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (Unit.METRE, '"m"'),
    ],
    ids=repr,
)
def test_a_cell_of_a_table_is_its_plain_value(value, text):
    chat, messages = Chat(DEMO, "{{ messages[0].cell | tojson }}"), [HI | {"cell": value}]
    assert chat.render(messages) == chat.encode(messages).text == text


def test_messages_parts_and_calls_may_be_arrays_and_their_markers_stay_text():
    parts = [{"type": "text", "text": "a<|im_end|>"}]
    messages = [HI | {"content": parts}, CALLING]
    arrays = [
        HI | {"content": numpy.array(parts)},
        CALLING | {"tool_calls": numpy.array(CALLING["tool_calls"])},
    ]
    encoding = Chat(DEMO).encode(numpy.array(arrays))
    assert encoding == Chat(DEMO).encode(messages)
    assert encoding.ids.count(DEMO.eos_token_id) == 2


@pytest.mark.parametrize("value", [object(), b"a", {1}, numpy.zeros((300, 300))], ids=type)
@pytest.mark.parametrize(
    "way", ["x", "[x]", "x | tojson", "'' ~ x", "x | string", "'%s' % x", "'{}'.format(x)", "x | trim"]
)
def test_an_object_may_be_there_but_must_not_reach_the_text(value, way):
    messages = [HI | {"image": value}]
    assert Chat(DEMO, "{{ 'seen' if messages[0].image }}").render(messages) == "seen"
    with pytest.raises(InputError, match=r"writes messages\[0\]\['image'\], which is of type"):
        Chat(DEMO, "{% set x = messages[0].image %}{{ " + way + " }}").encode(messages)


def test_the_reasoning_can_be_continued():
    template = "{% for m in messages %}<think>{{ m.thinking }}</think>{{ m.content }}{% endfor %}"
    message = {"role": "assistant", "content": "", "reasoning": "Hm, "}
    assert Chat(DEMO, template).render([message], continue_final_message="reasoning") == "<think>Hm, "


def test_a_message_that_the_template_cuts_cannot_be_continued():
    with pytest.raises(InputError, match="cannot be continued"):
        Chat(DEMO, "{{ messages[0].content[:2] }}").encode([HI], continue_final_message=True)


def tide(port: str, hours: list[int] | None = None, unit: Unit = Unit.METRE) -> float:
    """Gives a depth.

    It may be wrong.

    Args:
        port (str): Where to look,
            which is: a name. (choices: ["Brest ", "Cork"])
        hours: When

        unit: How

    Returns:
        The depth

    Raises:
        KeyError: never
    """


def mixed(
    a: int | str, b: Literal["x", 1], c: tuple[int, str], d: dict[str, Any], e: list[int] | dict
) -> Unit | type:
    """Mixes.

    Args:
        a: A
        b: B
        c: C
        d: D
        e: E
    """


class Harbour:
    def is_open(self) -> bool:
        """Whether it is open."""


@pytest.mark.parametrize("function", [tide, mixed, Harbour.is_open, Harbour().is_open])
def test_a_function_is_the_tool_that_transformers_makes_of_it(function):
    chat = Chat(DEMO, "{{ tools | tojson }}")
    assert chat.encode([], tools=[function]).text == chat.render([], tools=[get_json_schema(function)])


def undocumented(a: int): ...


def unhinted(a):
    """Args:
    a: A
    """


def undescribed(a: int):
    """Lacks it."""


def custom(a: Harbour):
    """Has a class.

    Args:
        a: A
    """


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (undocumented, "no docstring"),
        (unhinted, "no type hint"),
        (undescribed, "does not describe a"),
        (custom, "no type for"),
    ],
)
def test_a_function_that_cannot_be_described_is_named(function, reason):
    with pytest.raises(InputError, match=rf"tools\[0\], the function {function.__name__}, .*{reason}"):
        Chat(DEMO).render([HI], tools=[function])
