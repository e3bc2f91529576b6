from datetime import datetime

import pytest

from nwd_host.activity.card import ANIMATION_DURATION_S, HOVER_DELAY_S, CallEntry, Card
from nwd_host.contract.activity import CallSummary


def make_entry(index, seconds=0.012):
    call = CallSummary(tool=f"Tool {index}", summary="3 items", failed=False, seconds=seconds)
    return CallEntry.from_summary(call, datetime(2027, 1, 2, 14, 5, 9))


def make_card(count, **options):
    card = Card(20, **options)
    for index in range(count):
        card.add(make_entry(index), 0)
    return card


def expand_card(card, now=1):
    card.hover(now)
    now += HOVER_DELAY_S + 0.01
    card.tick(now)
    return now


def get_visible_indexes(card):
    return [int(entry.tool.split()[1]) for entry in card.rows]


def test_the_card_closes_and_discards_its_entries_when_the_timeout_after_the_latest_entry_elapses():
    card = make_card(1)
    card.add(make_entry(1), 15)
    card.tick(34.9)
    assert card.visible
    card.tick(35)
    assert not card.visible
    card.add(make_entry(2), 40)
    assert get_visible_indexes(card) == [2]


def test_hovering_suspends_the_timeout_and_leaving_restarts_it():
    card = make_card(1)
    card.hover(19)
    card.tick(500)
    card.leave(500)
    card.tick(519.9)
    assert card.visible
    card.tick(520)
    assert not card.visible


def test_a_card_closed_under_the_pointer_does_not_suspend_the_next_timeout():
    card = make_card(5)
    expand_card(card)
    card.close()
    card.hover(3)
    card.add(make_entry(9), 3)
    assert (card.get_expansion(3), get_visible_indexes(card)) == (0, [9])
    card.tick(23)
    assert not card.visible


def test_the_card_expands_smoothly_and_only_after_the_hover_delay():
    card = make_card(5)
    card.hover(1)
    card.tick(1 + HOVER_DELAY_S / 2)
    card.leave(1 + HOVER_DELAY_S / 2)
    card.tick(5)
    assert not card.expanded
    start = expand_card(card, 6)
    steps = [card.get_expansion(start + ANIMATION_DURATION_S * part / 10) for part in range(12)]
    assert (steps[0], steps[-1]) == (0, 1)
    assert steps == sorted(steps)
    assert len(set(steps)) >= 10


def test_leaving_halfway_reverses_the_animation_continuously():
    card = make_card(5)
    halfway = expand_card(card) + ANIMATION_DURATION_S / 2
    before = card.get_expansion(halfway)
    card.leave(halfway)
    assert card.get_expansion(halfway) == pytest.approx(before)
    assert card.get_expansion(halfway + 2 * ANIMATION_DURATION_S) == 0


def test_without_animation_the_card_expands_immediately():
    card = make_card(5, animated=False)
    assert card.get_expansion(expand_card(card)) == 1


def test_the_list_scrolls_to_a_new_entry_only_from_the_bottom():
    card = make_card(5)
    expand_card(card)
    card.add(make_entry(5), 2)
    assert get_visible_indexes(card) == [3, 4, 5]
    card.scroll_to(-7)
    card.add(make_entry(6), 2)
    assert get_visible_indexes(card) == [0, 1, 2]
    card.scroll_to(99)
    card.add(make_entry(7), 2)
    assert get_visible_indexes(card) == [5, 6, 7]


def test_the_card_expands_at_the_newest_entry_each_time():
    card = make_card(5)
    expand_card(card)
    card.scroll_to(0)
    card.leave(3)
    expand_card(card, 4)
    assert get_visible_indexes(card) == [2, 3, 4]


def test_the_card_stays_collapsed_while_dragged():
    card = make_card(5)
    expand_card(card)
    for now in (2, 2.5, 3, 100):
        card.drag(now)
        card.tick(now)
        assert (card.visible, card.get_expansion(now)) == (True, 0)


def test_a_tooltip_gives_result_status_time_and_duration():
    assert make_entry(1).tooltip == "Tool 1\n3 items\nSucceeded at 14:05:09, in 12 ms"
    assert make_entry(1, 61.26).tooltip.endswith("in 61.3 s")
