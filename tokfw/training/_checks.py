"""What training and extending both check."""

from tokfw._components import Model
from tokfw._errors import InputError, PluginError
from tokfw._inputs import as_id
from tokfw._pipeline.vocabulary import MAX_ID


def as_size(value: object, name: str) -> int:
    size = as_id(value, name)
    if not 1 <= size <= MAX_ID:
        raise InputError(f"{name} must be between 1 and {MAX_ID}, not {size}")
    return size


def checked_model(result: object, model: Model, method: str) -> Model:
    if not isinstance(result, Model):
        raise PluginError(f"{type(model).__name__}.{method}() must return a model, not {result!r:.60}")
    return result
