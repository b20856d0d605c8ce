"""tokfw inside other libraries. Each module needs the extra of its name."""

__all__: list[str] = []
