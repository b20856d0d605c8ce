"""Checks on the arguments of training, extending and pruning, and on what a model returns."""

import inspect
import numbers

from tokfw._components import Model
from tokfw._errors import InputError, PluginError
from tokfw._inputs import as_id
from tokfw._pipeline.vocabulary import MAX_ID


def as_size(value: object, name: str) -> int:
    size = as_id(value, name)
    if not 1 <= size <= MAX_ID:
        raise InputError(f"{name} must be between 1 and {MAX_ID}, not {size}")
    return size


def as_coverage(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) <= 1:
        raise InputError(
            f"character_coverage must be above 0 and at most 1, such as 0.9995, not {value!r:.60}"
        )
    return float(value)


def limits_for(model: Model, method: str, min_frequency: object, max_token_length: object) -> dict[str, int]:
    """The limits that the user has set, as keywords for a model's method. It must declare each of them."""
    limits = {}
    if (least := as_id(min_frequency, "min_frequency")) < 0:
        raise InputError(f"min_frequency must be 0 or more, not {least}")
    if least > 1:
        limits["min_frequency"] = least
    if max_token_length is not None:
        limits["max_token_length"] = as_size(max_token_length, "max_token_length")
    for name in limits:
        if not declares(model, method, name):
            raise InputError(f"the model {model.type_name} has no {name}: its {method}() lacks that keyword")
    return limits


def declares(model: Model, method: str, keyword: str) -> bool:
    return keyword in inspect.signature(getattr(model, method)).parameters


def checked_model(result: object, model: Model, method: str) -> Model:
    if not isinstance(result, Model):
        raise PluginError(f"{type(model).__name__}.{method}() must return a model, not {result!r:.60}")
    return result
