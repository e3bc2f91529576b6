"""The parts of the card, in device-independent pixels from its top left."""

from nwd_host.activity.card import VISIBLE_ROWS, Card
from nwd_host.activity.placement import CARD_WIDTH, Rect

TITLE_ROW = Rect(0, 0, CARD_WIDTH, 34)
_MARGIN = 10
_ROW_HEIGHT = 48
_ROW_GAP = 6
_SCROLL_TRACK_WIDTH = 16
_MIN_THUMB_LENGTH = 20


def get_expanded_height(card: Card) -> int:
    """Return the height of `card` when it is fully expanded."""
    return get_row_bounds(card, len(card.rows) - 1).bottom + _MARGIN


def get_row_bounds(card: Card, index: int) -> Rect:
    """Return the bounds of the visible row `index` of `card`."""
    width = CARD_WIDTH - _MARGIN - (_SCROLL_TRACK_WIDTH if card.last_top_row else _MARGIN)
    return Rect(_MARGIN, TITLE_ROW.bottom + 2 + index * (_ROW_HEIGHT + _ROW_GAP), width, _ROW_HEIGHT)


def find_row_index(card: Card, x: float, y: float) -> int | None:
    """Return the index of the visible row of `card` that contains the point (`x`, `y`), if any."""
    return next((index for index in range(len(card.rows)) if get_row_bounds(card, index).contains(x, y)), None)


def get_scroll_track(card: Card) -> Rect | None:
    """Return the scroll track of `card`, if it has one. It is wider than the drawn bar, so that it is easy to hit."""
    if not (card.last_top_row and card.expanded):
        return None
    first, last = get_row_bounds(card, 0), get_row_bounds(card, VISIBLE_ROWS - 1)
    return Rect(first.right, first.y, _SCROLL_TRACK_WIDTH, last.bottom - first.y)


def get_scroll_thumb(card: Card, track: Rect) -> Rect:
    """Return the bounds of the scroll thumb of `card` within `track`."""
    length = max(track.height * VISIBLE_ROWS // len(card.entries), _MIN_THUMB_LENGTH)
    return Rect(track.x + 6, track.y + (track.height - length) * card.top_row // card.last_top_row, 4, length)


def compute_top_row(card: Card, track: Rect, y: float) -> int:
    """Return the scroll position of `card` that centers the thumb on `y` within `track`."""
    length = get_scroll_thumb(card, track).height
    return round((y - track.y - length / 2) / (track.height - length) * card.last_top_row)
