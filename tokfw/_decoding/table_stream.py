"""A stream whose usual step is compiled."""

import copyreg
from typing import Any, SupportsIndex

from tokfw._decoding.stream import DecodeStream
from tokfw._decoding.table import TableDetokenizer
from tokfw._decoding.table_kernel import Stepper


class TableStream(Stepper, DecodeStream):
    """`Stepper.step` takes the ids that only need a look-up, and `DecodeStream` takes the others.

    One of the two has the stream at a time. Python starts, and hands over as soon as it can.
    """

    _detokenizer: TableDetokenizer

    def _step_in_python(self, id: SupportsIndex) -> str:
        self._take_back()
        text = DecodeStream.step(self, id)
        if not self._shown and self._segment.needs_no_context():
            keep_special = not (self._skip_special or self._strip_segment_space)
            self._start(self._detokenizer.table, self._skip_special, keep_special, self._stop_strings)
        return text

    def _take_back(self) -> None:
        """Tells the Python stream what the kernel has done meanwhile."""
        steps, last_ids = self._stop()
        self._steps += steps
        if last_ids:
            self._segment.skip([self._detokenizer.tokens[id_] for id_ in last_ids])

    def flush(self) -> str:
        self._take_back()
        return super().flush()

    def __reduce__(self) -> tuple[Any, ...]:
        self._take_back()
        return copyreg.__newobj__, (type(self),), vars(self)  # type: ignore[attr-defined]
