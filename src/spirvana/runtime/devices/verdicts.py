"""What is known of an enqueued call's assertions, and of the arrays that depend on them."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from spirvana.errors import ExecutionError


class Failure:
    """A failed assertion. It is `reported` once it has been raised."""

    def __init__(self, message: str, thread: threading.Thread) -> None:
        self.message = message
        self.thread = thread
        self.reported = False

    def report(self) -> ExecutionError:
        is_repeat, self.reported = self.reported, True
        prefix = "this array comes from a call that failed: " if is_repeat else ""
        return ExecutionError(prefix + self.message)


class Verdict:
    """Whether a call failed, or one of its `causes`: the calls whose results it used."""

    __slots__ = ("causes", "failure", "is_settled", "thread")

    def __init__(self, causes: Sequence[Verdict]) -> None:
        self.causes = causes
        self.thread = threading.current_thread()
        self.is_settled = False
        self.failure: Failure | None = None


class Holder:
    """Something that calls write to. `verdict` is that of the last call that did.

    A failed call's results stay spoilt. What it updated in place can be used again once the
    failure has been raised.
    """

    __slots__ = ("updated_in_place", "verdict")

    def __init__(self, verdict: Verdict | None = None) -> None:
        self.verdict = verdict
        self.updated_in_place = False

    def doubt(self) -> Verdict | None:
        """The verdict, unless the contents are known to be usable."""
        verdict = self.verdict
        if verdict is not None and verdict.is_settled:
            failure = verdict.failure
            if failure is None or (failure.reported and self.updated_in_place):
                self.verdict = None
        return self.verdict

    def note_update(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.updated_in_place = True
