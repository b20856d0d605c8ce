"""Checks messages and variables, and labels their text for the template."""

import inspect
import math
import re
from collections.abc import Mapping
from typing import Any

from tokfw._errors import InputError
from tokfw._inputs import as_list, is_text
from tokfw.chat._labels import ASSISTANT, USER, all_labelled, message_bits
from tokfw.chat._tools import schema_of
from tokfw.chat._values import plain, unpacked

Message = dict[str, Any]

REASONING = ("reasoning_content", "thinking", "reasoning")
CALLS = ("tool_calls", "function_call")
SPOKEN = ("content", "tool_plan", *CALLS, *REASONING)
"""The fields of an assistant's message that the model generates."""
RESULTS = "tool_responses"
"""The field in which an assistant's message may hold the results of its own calls, as for Gemma 4."""

_USUAL_ROLES = ("user", "assistant", "system")
_RESULT_ROLES = ("tool", "ipython", "function")  # a result may be any JSON
# Templates build markers from roles and from the types of parts, as in "<|" + role + "|>".
# So a plain name in one of these fields counts as the template's own text.
_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


def checked_messages(messages: object, traced: bool) -> list[Message]:
    """Plain copies of the messages. With `traced`, their strings have labels."""
    return [_message(given, i, traced) for i, given in enumerate(as_list(messages, "the messages"))]


def has_calls(message: Message) -> bool:
    return any(message.get(key) for key in CALLS)


def _label(position: int, spoken: bool, traced: bool) -> int:
    return (ASSISTANT if spoken else USER) | message_bits(position) if traced else 0


def _message(given: Any, position: int, traced: bool) -> Message:
    # A server sends the whole conversation for each turn, so the usual message must be quick to copy.
    if type(given) is dict and tuple(given) == ("role", "content"):
        role, content = given.values()
        if type(role) is type(content) is str and role in _USUAL_ROLES and is_text(content):
            return {
                "role": role,
                "content": all_labelled(content, _label(position, role == "assistant", traced)),
            }

    where = f"messages[{position}]"
    fields = given if isinstance(given, Mapping) else unpacked(given, where)
    if not isinstance(fields, Mapping):
        raise InputError(f'{where} must be a dict with a "role" and a "content", not {given!r:.60}')
    role = plain(fields.get("role"), where, 0)
    if not role or not isinstance(role, str):
        shown = f"{fields.get('role')!r:.40}"
        raise InputError(f'{where} needs a "role" that is a string, such as "user"; it has {shown}')
    message = {}
    for key, value in fields.items():
        label = _label(position, role == "assistant" and key in SPOKEN, traced)
        if key == RESULTS:  # these interrupt the assistant's turn, and so they count as no part of it
            label &= USER
        copy = plain(value, f"{where}[{key!r:.40}]", label, depth=1)
        # APIs send None for a field that a message lacks, and a table holds None or NaN.
        if copy is not None and not (isinstance(copy, float) and math.isnan(copy)):
            message[plain(key, f"a key of {where}", _label(position, False, traced))] = copy
    _check(message, fields, where)
    _unlabel_name(message, "role")
    for part in message["content"] if isinstance(message.get("content"), list | tuple) else ():
        if isinstance(part, dict):
            _unlabel_name(part, "type")
    # Templates know the reasoning by different names.
    reasoning = next((message[key] for key in REASONING if key in message), None)
    return (
        message if reasoning is None else {"thinking": reasoning, **message, "reasoning_content": reasoning}
    )


def _unlabel_name(fields: Message, key: str) -> None:
    if isinstance(fields.get(key), str) and _NAME.fullmatch(fields[key]):
        fields[key] = str.__str__(fields[key])


def _check(message: Message, given: Mapping[str, Any], where: str) -> None:
    role, content = message["role"], message.get("content")
    if content is None:
        if not any(key in message for key in (SPOKEN if role == "assistant" else ("tools",))):
            raise InputError(f'{where} has no "content"')
    else:
        is_parts = isinstance(content, list | tuple) and all(isinstance(part, dict | str) for part in content)
        is_result = role in _RESULT_ROLES and isinstance(content, dict | list | tuple | int | float)
        if not (isinstance(content, str) or is_parts or is_result):
            shown = f"{given['content']!r:.60}"
            raise InputError(f'the "content" of {where} must be a string or a list of parts, not {shown}')
    calls = message.get("tool_calls", [])
    if not isinstance(calls, list | tuple) or not all(isinstance(call, dict) for call in calls):
        shown = f"{given['tool_calls']!r:.60}"
        raise InputError(f'the "tool_calls" of {where} must be a list of dicts, not {shown}')


def checked_variables(variables: Mapping[str, Any], traced: bool) -> dict[str, Any]:
    """Plain copies of the template's other inputs. One such as `eos_token` is a marker, and has no labels."""
    checked = {}
    for name, value in variables.items():
        label = USER if traced and not name.endswith("_token") else 0
        if name in ("tools", "documents") and value is not None:
            items = enumerate(as_list(value, name))
            checked[name] = [_dict(item, f"{name}[{i}]", label, name == "tools") for i, item in items]
        else:
            checked[name] = plain(value, name, label)
    return checked


def _dict(item: Any, where: str, label: int, is_tool: bool) -> dict[str, Any]:
    is_function = is_tool and (inspect.isfunction(item) or inspect.ismethod(item))
    copy = plain(schema_of(item, where) if is_function else item, where, label, depth=1)
    if not isinstance(copy, dict):
        raise InputError(f"{where} must be a dict{' or a Python function' * is_tool}, not {item!r:.60}")
    return copy
