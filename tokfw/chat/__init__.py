"""From a list of messages to the ids that a chat model expects."""

from tokfw.chat._chat import Chat, ChatEncoding

__all__ = ["Chat", "ChatEncoding"]
