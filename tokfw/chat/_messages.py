"""Checks messages and variables, and copies them as plain data, so that a template can reach no object."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from tokfw._errors import InputError
from tokfw._inputs import as_list, as_text
from tokfw.chat._labels import ASSISTANT, USER, all_labelled
from tokfw.chat._limits import DEPTH

Message = dict[str, Any]

_REASONING = ("reasoning_content", "thinking", "reasoning")
SPOKEN = ("content", "tool_calls", "function_call", "tool_plan", *_REASONING)
"""The fields of an assistant's message that the model generates."""

_RESULT_ROLES = ("tool", "ipython", "function")  # a result may be any JSON
# Templates build markers from these fields, as in "<|" + role + "|>". A plain name counts as theirs.
_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


def _plain(value: Any, where: str, depth: int = 0) -> Any:
    if depth > DEPTH // 2:
        raise InputError(f"{where:.100} is nested more than {DEPTH // 2} deep, or holds itself")
    if isinstance(value, str):
        return str.__str__(as_text(value, where))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return int.__int__(value) if isinstance(value, int) else float.__float__(value)
    if isinstance(value, list | tuple):
        items = [_plain(item, f"{where}[{i}]", depth + 1) for i, item in enumerate(value)]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Mapping):
        return {
            _plain(key, f"a key of {where}", depth + 1): _plain(item, f"{where}[{key!r:.40}]", depth + 1)
            for key, item in value.items()
        }
    return _plain(_unpacked(value), where, depth + 1)


def _unpacked(value: Any) -> Any:
    """The data in a dataclass, a pydantic model or a NumPy scalar. Of an image or the like, only its type."""
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if callable(getattr(value, "model_dump", None)):
            return value.model_dump()
        if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
            return value.item()
    return f"<{type(value).__name__}>"


def checked_messages(messages: object) -> list[Message]:
    return [_message(given, f"messages[{i}]") for i, given in enumerate(as_list(messages, "the messages"))]


def _message(given: Any, where: str) -> Message:
    message = _plain(given, where)
    if not isinstance(message, dict):
        raise InputError(f'{where} must be a dict with a "role" and a "content", not {given!r:.60}')
    message = {key: value for key, value in message.items() if value is not None}
    role = message.get("role")
    if not role or not isinstance(role, str):
        raise InputError(f'{where} needs a "role" that is a string, such as "user"; it has {role!r:.40}')
    if "content" not in message:
        if not any(key in message for key in (SPOKEN if role == "assistant" else ("tools",))):
            raise InputError(f'{where} has no "content"')
    else:
        _check_content(given, message["content"], role in _RESULT_ROLES, where)
    calls = message.get("tool_calls", [])
    if not isinstance(calls, list | tuple) or not all(isinstance(call, dict) for call in calls):
        raise InputError(f'the "tool_calls" of {where} must be a list of dicts, not {calls!r:.60}')
    # Templates know the reasoning by different names.
    reasoning = next((message[key] for key in _REASONING if key in message), None)
    return (
        message if reasoning is None else {"thinking": reasoning, **message, "reasoning_content": reasoning}
    )


def _check_content(given: Any, content: Any, is_result: bool, where: str) -> None:
    original = given["content"] if isinstance(given, Mapping) else content
    parts = isinstance(content, list | tuple) and all(isinstance(part, dict | str) for part in content)
    if not (parts or isinstance(original, str) or (is_result and not isinstance(content, str))):
        raise InputError(
            f'the "content" of {where} must be a string or a list of parts, not {original!r:.60}'
        )


def checked_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    if variables.get("continue_final_message"):
        raise InputError(
            "continue_final_message is not supported. Encode the earlier messages with "
            "add_generation_prompt=True, and the start of the answer with tok.encode_after."
        )
    checked = {name: _plain(value, name) for name, value in variables.items()}
    for name in ("tools", "documents"):
        if variables.get(name) is not None:
            items = as_list(variables[name], name)
            checked[name] = _plain(items, name)
            for i, item in enumerate(checked[name]):
                if not isinstance(item, dict):
                    raise InputError(f"{name}[{i}] must be a dict, not {items[i]!r:.60}")
    return checked


def _labelled(value: Any, label: int) -> Any:
    if isinstance(value, str):
        return all_labelled(value, label)
    if isinstance(value, dict):
        return {_labelled(key, label): _labelled(item, label) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_labelled(item, label) for item in value)
    return value


def _keep_name(copy: Message, given: Message, key: str) -> None:
    if isinstance(given.get(key), str) and _NAME.fullmatch(given[key]):
        copy[key] = given[key]


def _labelled_message(message: Message) -> Message:
    spoken = SPOKEN if message["role"] == "assistant" else ()
    copy = {_labelled(k, USER): _labelled(v, ASSISTANT if k in spoken else USER) for k, v in message.items()}
    _keep_name(copy, message, "role")
    if isinstance(message.get("content"), list | tuple):
        for part_copy, part in zip(copy["content"], message["content"], strict=True):
            if isinstance(part, dict):
                _keep_name(part_copy, part, "type")
    return copy


def with_labels(variables: dict[str, Any]) -> dict[str, Any]:
    """A copy in which all that the caller typed has labels. A variable such as eos_token is a marker."""
    copy = {
        name: value if name.endswith("_token") else _labelled(value, USER)
        for name, value in variables.items()
        if name != "messages"
    }
    return copy | {"messages": list(map(_labelled_message, variables["messages"]))}
