"""The classes that users hold."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from importlib import resources
from typing import Any

from tokfw._errors import InputError
from tokfw._inputs import as_flag, as_text
from tokfw._lazy import lazy
from tokfw._options import ROLES
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.chat._markers import Tokens
from tokfw.chat._mask import derived_mask, tagged_mask
from tokfw.chat._messages import Message, checked_messages, checked_variables, with_labels
from tokfw.chat._template import Template, compiled

# Renderings of these show the markers that a template builds from roles.
_SAMPLES = (["user", "assistant"], ["system", "user"], ["user", "assistant", "tool"])


class ChatEncoding:
    """The tokens of a conversation. Only `Chat.encode` makes one."""

    def __init__(self, ids: list[int], text: str, make_mask: Callable[[], list[int]]) -> None:
        self.ids = ids
        self.text = text
        """What `Chat.render` gives."""
        self._make_mask = make_mask

    @lazy
    def assistant_mask(self) -> list[int]:
        """1 for each token of an assistant's content and end marker. InputError if that cannot be exact."""
        return self._make_mask()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ChatEncoding):
            return NotImplemented
        return (self.ids, self.text) == (other.ids, other.text)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self.ids[:12]))
        return f"ChatEncoding({len(self)} tokens, ids=[{shown}{', ...' if len(self) > 12 else ''}])"

    def __reduce__(self) -> tuple[Any, ...]:
        """The mask or its error, so that the tokenizer is not pickled along."""
        make_mask: Callable[[], list[int]]
        try:
            make_mask = functools.partial(list, self.assistant_mask)
        except InputError as error:
            make_mask = functools.partial(_refuse, str(error))
        return ChatEncoding, (self.ids, self.text, make_mask)


def _refuse(message: str) -> list[int]:
    raise InputError(message)


class Chat:
    """Frames messages for a chat model. It is safe to share between threads.

    `template`: Jinja text, "chatml", or the name of one of the tokenizer's. Left out, the tokenizer's own.
    `trust_content`: markers typed into messages become marker tokens, in place of staying plain text.
    """

    def __init__(self, tok: Tokenizer, template: str | None = None, trust_content: bool = False) -> None:
        check_tokenizer(tok)
        self._tok, self._template, self._trust = tok, template, as_flag(trust_content, "trust_content")
        self._templates = {name: compiled(text) for name, text in _sources(tok, template).items()}
        self._roles = {role: token for role in ROLES if (token := getattr(tok, role)) is not None}
        self._known: dict[Template, str] = {}

    def render(
        self, /, messages: Iterable[Any], add_generation_prompt: bool = False, **variables: Any
    ) -> str:
        """The conversation as text. `tools`, `documents` and other variables go to the template.

        In text, a typed marker looks like a real one. Use `encode` for a model's input.
        """
        given = self._variables(messages, add_generation_prompt, variables)
        return self._template_for(given).render(given, datetime.now(), traced=False).text

    def encode(
        self, /, messages: Iterable[Any], add_generation_prompt: bool = False, **variables: Any
    ) -> ChatEncoding:
        """The conversation's tokens. Only the template adds markers: the post-processor adds no BOS."""
        given, now = self._variables(messages, add_generation_prompt, variables), datetime.now()
        template = self._template_for(given)

        def encode(messages: list[Message], prompt: bool) -> Tokens:
            values = with_labels(given | {"messages": messages, "add_generation_prompt": prompt})
            rendering = template.render(values, now, traced=True)
            return Tokens(self._tok, rendering, lambda: self._known_text(template), self._trust)

        def mask() -> list[int]:
            if template.has_generation:
                return tagged_mask(tokens)
            header = self._header(template)
            return derived_mask(self._tok, tokens, given["messages"], add_generation_prompt, encode, header)

        tokens = encode(given["messages"], add_generation_prompt)
        return ChatEncoding(list(tokens.ids), tokens.rendering.text, mask)

    def _variables(self, messages: object, prompt: object, variables: dict[str, Any]) -> dict[str, Any]:
        return {
            "tools": None,
            "documents": None,
            **self._roles,
            **checked_variables(variables),
            "messages": checked_messages(messages),
            "add_generation_prompt": as_flag(prompt, "add_generation_prompt"),
        }

    def _template_for(self, variables: dict[str, Any]) -> Template:
        name = "tool_use" if variables["tools"] is not None and "tool_use" in self._templates else "default"
        if name not in self._templates:
            raise _no_default(self._tok)
        return self._templates[name]

    def _sample(self, template: Template, roles: list[str], prompt: bool) -> str:
        """A conversation of one-letter messages, or nothing if the template does not take it."""
        variables = self._variables([{"role": role, "content": "x"} for role in roles], prompt, {})
        try:
            return template.render(variables, datetime.now(), traced=False).text
        except InputError:
            return ""

    def _header(self, template: Template) -> str:
        bare, prompted = (self._sample(template, ["user"], prompt) for prompt in (False, True))
        return prompted[len(bare) :] if bare and prompted.startswith(bare) else ""

    def _known_text(self, template: Template) -> str:
        if template not in self._known:
            samples = [self._sample(template, roles, True) for roles in _SAMPLES]
            self._known[template] = "\0".join([template.literals, *samples])
        return self._known[template]

    def __reduce__(self) -> tuple[Any, ...]:
        return Chat, (self._tok, self._template, self._trust)

    def __repr__(self) -> str:
        return f"<Chat of {self._tok!r}{'; trusts content' if self._trust else ''}>"


def _no_default(tok: Tokenizer) -> InputError:
    names = ", ".join(tok.chat_template or ())
    return InputError(f"the tokenizer has no default chat template. Choose one with template=: {names}.")


def _sources(tok: Tokenizer, template: str | None) -> dict[str, str]:
    """The Jinja text to use by default and, if there is another, for tools."""
    own = tok.chat_template
    named = own if isinstance(own, Mapping) else {"default": own} if own else {}
    if template is not None:
        text = as_text(template, "the template")
        if not text:
            raise InputError("the chat template is empty")
        if text not in (*named, "chatml") and re.fullmatch(r"[\w./\\:-]+", text):
            raise InputError(
                f"there is no chat template named {text!r:.80}. Give Jinja text, or one of: "
                f"{', '.join([*named, 'chatml'])}."
            )
        named = {"default": named.get(text, text)}
    if not named:
        raise InputError(
            "the tokenizer has no chat template. Load the model's folder or hub id, where one lies beside "
            'the tokenizer, or give a template: Jinja text, or "chatml".'
        )
    if not named.keys() & {"default", "tool_use"}:
        raise _no_default(tok)
    return {name: _built_in(named[name]) for name in ("default", "tool_use") if name in named}


def _built_in(source: str) -> str:
    if source != "chatml":
        return source
    return resources.files("tokfw.chat").joinpath("chatml.jinja").read_text(encoding="utf-8")
