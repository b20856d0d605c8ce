"""The plugins that ship with tokfw. Each is found through an entry point, like anyone else's."""

__all__: list[str] = []
