"""The few operations that a chat template repeats for every message, compiled.

The idea: a template spends its time on `message.role`, `a + b + c`, `| trim` and the rounds of a loop.
For plain dicts and strings these cannot leave the sandbox, so they need none of its general checks.
In `"<|user|>" + (message.content | trim)`, the look-up, the trim and the sum are all done here.

The invariant: each method gives what the Python method of the same name gives, labels included, and
hands every other case to it. Costs are summed here, and reach the `Budget` in small instalments.
"""

from cpython.unicode cimport PyUnicode_CopyCharacters, PyUnicode_Fill, PyUnicode_GET_LENGTH, PyUnicode_New
from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from tokfw.chat import _labels, _limits
from tokfw.chat._run import CURRENT, Run

cdef extern from "Python.h":
    Py_UCS4 PyUnicode_MAX_CHAR_VALUE(object text)

cdef enum:
    # An instalment is due at about a thousandth of the smallest limit on steps, or on characters in all.
    STEPS_DUE = 1000
    SIZE_DUE = 100_000
    # `strip` with a longer argument costs more than `reading` counts.
    SHORT_ARGUMENT = 64

cdef object Labelled = _labels.Labelled, current_run = CURRENT.get
cdef Py_ssize_t READ_PER_STEP = _limits.READ_PER_STEP, COPIED_PER_STEP = _limits.COPIED_PER_STEP
cdef frozenset DICT_ATTRIBUTES = frozenset(dir(dict))
cdef frozenset LOOP_COUNTERS = frozenset(["index", "index0", "first", "last"])
cdef frozenset END_METHODS = frozenset(["startswith", "endswith", "strip", "lstrip", "rstrip"])
cdef object BuiltinMethod = type("".strip)


cdef inline bint is_text(value):
    """Markup is a str too, but it is left out: adding to it escapes the other side."""
    return type(value) is str or type(value) is Labelled


cdef inline bint is_small_number(value):
    return type(value) is int and -(1 << 30) < value < (1 << 30)


cdef object join(list texts, Py_ssize_t length):
    """`_labels.join`, for texts that are each a str or a Labelled."""
    cdef Py_UCS4 widest = 0
    cdef Py_ssize_t position = 0, size
    for text in texts:
        if type(text) is Labelled:
            widest = max(widest, PyUnicode_MAX_CHAR_VALUE(text._labels))
    if not widest:
        return "".join(texts)
    labels = PyUnicode_New(length, widest)
    for text in texts:
        size = PyUnicode_GET_LENGTH(text)
        if size and type(text) is Labelled:
            PyUnicode_CopyCharacters(labels, position, text._labels, 0, size)
        elif size:
            PyUnicode_Fill(labels, position, size, 0)
        position += size
    result = Labelled("".join(texts))
    result._labels = labels
    return result


cdef class RunKernel:
    """The first base class of a `Run`."""

    cdef Py_ssize_t steps_owed, size_owed
    cdef public Py_ssize_t _written
    cdef public object _message_loop, budget
    cdef public dict _positions
    cdef public list rounds

    cdef int owe(self, Py_ssize_t steps, Py_ssize_t size) except -1:
        if self.steps_owed + steps < STEPS_DUE and self.size_owed + size < SIZE_DUE:
            self.steps_owed += steps
            self.size_owed += size
            return 0
        owed_steps, owed_size = self.steps_owed + steps, self.size_owed
        self.steps_owed = self.size_owed = 0
        self.budget.step(owed_steps)
        self.budget.spend(owed_size)
        self.budget.spend(size)
        return 0

    def output(self, pieces):
        cdef list kept = []
        cdef bint all_text = True
        for piece in pieces:
            self._written += len(piece)
            if self._written > SIZE_DUE:
                self.budget.allow(self._written)
            all_text = all_text and is_text(piece)
            kept.append(piece)
        return join(kept, self._written) if all_text else Run.concat(self, kept)

    def begin_round(self, item, loop, Py_ssize_t steps):
        self.owe(steps, 0)
        position = self._positions.get(id(item))
        if self._message_loop == loop or (self._message_loop is None and position is not None):
            self._message_loop = loop
            self.rounds.append((self._written, position))

    def add(self, *terms):
        cdef Py_ssize_t length = 0
        for term in terms:
            if not is_text(term):
                return Run.add(self, *terms)
            length += PyUnicode_GET_LENGTH(term)
        self.owe(len(terms) - 1, length)
        return join(list(terms), length)

    def compare(self, value):
        if is_text(value):
            self.owe(PyUnicode_GET_LENGTH(value) // COPIED_PER_STEP, 0)
        elif not is_small_number(value):
            self.budget.compare(value)
        return value

    cdef object reading(self, text, result):
        """Pays for one of the END_METHODS, and labels what it gave."""
        cdef Py_ssize_t start, size = 0 if type(result) is bool else len(result)
        self.owe(2 + len(text) // READ_PER_STEP, size)
        if type(result) is bool or type(text) is str:
            return result
        if size == len(text):
            return text
        start = text.find(result)
        return _labels.labelled(result, text._labels[start : start + size])


cdef class SandboxKernel:
    """The first base class of a `Sandbox`, whose runs have a `RunKernel`."""

    def getattr(self, obj, attribute):
        if type(obj) is dict and attribute not in DICT_ATTRIBUTES and attribute in <dict>obj:
            return (<dict>obj)[attribute]
        if (type(obj) is LoopContext and attribute in LOOP_COUNTERS) or (
            is_text(obj) and attribute in END_METHODS
        ):
            return getattr(obj, attribute)
        if isinstance(obj, Namespace) and not attribute.startswith("_"):
            value = getattr(obj, attribute, None)
            if is_text(value) or type(value) is int or type(value) is bool:
                return value
        return super().getattr(obj, attribute)

    def getitem(self, obj, argument):
        cdef bint is_short_key = type(argument) is str and PyUnicode_GET_LENGTH(argument) < COPIED_PER_STEP
        if is_short_key and type(obj) is dict and argument in <dict>obj:
            return (<dict>obj)[argument]
        return super().getitem(obj, argument)

    def call_binop(self, context, operator, left, right):
        if operator == "-" and is_small_number(left) and is_small_number(right):
            (<RunKernel?>current_run()).owe(1, 0)
            return left - right
        return super().call_binop(context, operator, left, right)

    def call(self, context, function, /, *args, _loop_vars=None, **kwargs):
        if type(function) is BuiltinMethod and is_text(function.__self__) and not kwargs:
            short = not args or (len(args) == 1 and is_text(args[0]) and len(args[0]) <= SHORT_ARGUMENT)
            if short and function.__name__ in END_METHODS:
                return (<RunKernel?>current_run()).reading(function.__self__, function(*args))
        if _loop_vars is not None:
            kwargs["_loop_vars"] = _loop_vars
        return super().call(context, function, *args, **kwargs)

    def trim(self, context, value, /, *args, **kwargs):
        if is_text(value) and not args and not kwargs:
            return (<RunKernel?>current_run()).reading(value, value.strip())
        return super().trim(context, value, *args, **kwargs)

    def printed(self, context, value):
        return value if is_text(value) else super().printed(context, value)
