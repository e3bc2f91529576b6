"""The activity card's state machine. It has no window and no clock: each event passes its time, `now`, in seconds."""

import sys
from datetime import datetime
from typing import NamedTuple

from nwd_host.contract.activity import CallSummary

VISIBLE_ROWS = 3
HOVER_DELAY_S = 0.6
"""A pointer that only crosses the card does not expand it."""
ANIMATION_DURATION_S = 0.2


class CallEntry(NamedTuple):
    """One finished call. It is compact, because the card stores one for each call until the agent is idle."""

    tool: str
    summary: str
    failed: bool
    seconds: float
    finished_at: datetime

    @classmethod
    def from_summary(cls, call: CallSummary, finished_at: datetime) -> CallEntry:
        """Create the entry for `call`, which finished at the local time `finished_at`."""
        return cls(sys.intern(call.tool), sys.intern(call.summary), call.failed, call.seconds, finished_at)

    @property
    def status(self) -> str:
        return "Failed" if self.failed else "Succeeded"

    @property
    def time_text(self) -> str:
        return f"{self.finished_at:%H:%M:%S}"

    @property
    def tooltip(self) -> str:
        seconds = self.seconds
        duration = f"{seconds:.1f} s" if seconds >= 1 else f"{max(seconds * 1000, 1):.0f} ms"
        return f"{self.tool}\n{self.summary}\n{self.status} at {self.time_text}, in {duration}"


class _Animation(NamedTuple):
    initial_expansion: float
    started_at: float


class Card:
    def __init__(self, display_duration_s: float, *, animated: bool = True) -> None:
        self.display_duration_s = display_duration_s
        self.animated = animated
        self.close()

    def close(self) -> None:
        """Hide the card and discard its entries."""
        self.entries: list[CallEntry] = []
        self.top_row = 0
        self.expanded = False
        self._idle_since = 0.0
        self._hovered_since: float | None = None
        self._animation = _Animation(0.0, -ANIMATION_DURATION_S)

    @property
    def visible(self) -> bool:
        return bool(self.entries)

    @property
    def hovered(self) -> bool:
        return self._hovered_since is not None

    @property
    def last_top_row(self) -> int:
        return max(len(self.entries) - VISIBLE_ROWS, 0)

    @property
    def rows(self) -> list[CallEntry]:
        """The visible entries, oldest first."""
        return self.entries[self.top_row : self.top_row + VISIBLE_ROWS]

    def add(self, entry: CallEntry, now: float) -> None:
        """Append `entry`, and scroll to it unless the user has scrolled up."""
        is_following = not self.expanded or self.top_row == self.last_top_row
        self.entries.append(entry)
        self._idle_since = now
        if is_following:
            self.top_row = self.last_top_row

    def hover(self, now: float) -> None:
        """Record that the pointer is over the card at `now`."""
        if self.visible and not self.hovered:
            self._hovered_since = now

    def leave(self, now: float) -> None:
        """Record that the pointer left at `now`, which collapses the card and restarts its timeout."""
        if self.hovered:
            self._hovered_since = None
            self._idle_since = now
            self._start_animation(now, expanded=False)

    def drag(self, now: float) -> None:
        """Record a drag at `now`. While dragged, the card stays visible and collapsed."""
        self._hovered_since = now
        self.expanded = False
        self._animation = _Animation(0.0, now - ANIMATION_DURATION_S)

    def scroll_to(self, top_row: int) -> None:
        """Scroll the expanded card so that the entry at index `top_row` is first, clamped to the valid range."""
        if self.expanded:
            self.top_row = min(max(top_row, 0), self.last_top_row)

    def tick(self, now: float) -> None:
        """Close the card if its timeout has elapsed at `now`, or expand it if the hover delay has."""
        if self._hovered_since is None:
            if now - self._idle_since >= self.display_duration_s:
                self.close()
        elif not self.expanded and now - self._hovered_since >= HOVER_DELAY_S:
            self.top_row = self.last_top_row
            self._start_animation(now, expanded=True)

    def get_expansion(self, now: float) -> float:
        """Return the expansion at `now`, from 0 (collapsed) to 1 (expanded)."""
        start = self._animation.initial_expansion
        progress = (now - self._animation.started_at) / ANIMATION_DURATION_S
        if not self.animated or progress >= 1:
            return float(self.expanded)
        return start + (self.expanded - start) * (1 - (1 - progress) ** 3)

    def _start_animation(self, now: float, *, expanded: bool) -> None:
        self._animation = _Animation(self.get_expansion(now), now)
        self.expanded = expanded
