"""How outside text, arguments, times and statuses are shown."""

from datetime import UTC, datetime, timedelta

import pytest
from django.template import Context, Template
from django.utils import timezone
from django.utils.html import strip_tags


def show(source, value):
    return Template("{% load okayed %}" + source).render(Context({"value": value}))


def test_outside_text_is_escaped_and_isolated():
    assert show("{{ value|outside }}", "<b>a & b</b>") == "<bdi>&lt;b&gt;a &amp; b&lt;/b&gt;</bdi>"


@pytest.mark.parametrize("hidden", "\u202e\u2066\u200b\u200d\u00ad\x1b\r\u2028\u3164\ufe0f\U000e0041")
def test_an_invisible_character_is_shown_as_its_code_point(hidden):
    assert strip_tags(show("{{ value|outside }}", f"a{hidden}b")) == f"aU+{ord(hidden):04X}b"


@pytest.mark.parametrize(
    "text",
    [
        "👩🏽\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 🏳\ufe0f\u200d🌈",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "می\u200cخواهم",
        "שלום 返金 café",
        "one\r\ntwo\tthree",
    ],
)
def test_ordinary_writing_is_left_alone(text):
    assert show("{{ value|outside }}", text) == f"<bdi>{text}</bdi>"


def test_an_emoji_cannot_carry_a_hidden_message():
    shown = show("{{ value|outside }}", "🏴\U000e0068\U000e0069\U000e007f ❤\ufe0f\ufe0f")
    assert strip_tags(shown) == "🏴U+E0068U+E0069U+E007F ❤\ufe0fU+FE0F"


def test_values_of_different_types_never_read_alike():
    values = [5, "5", 5.0, None, "null", True, "true", "", " ", [], "[]", {}]
    assert len({strip_tags(show("{% arguments value %}", value)) for value in values}) == len(values)


def test_nested_and_long_arguments_are_shown_whole_and_escaped():
    shown = show("{% arguments value %}", {"<key>": [{"note": "x" * 5_000 + "<end>"}]})
    assert "&lt;key&gt;" in shown
    assert "x" * 5_000 + "&lt;end&gt;" in shown


def test_a_time_reads_in_the_active_zone():
    moment = datetime(2027, 1, 2, 23, 30, tzinfo=UTC)
    with timezone.override("Asia/Tokyo"):
        assert strip_tags(show("{% when value %}", moment)) == "3 Jan 2027, 08:30"
        assert strip_tags(show('{% when value "time" %}', moment)) == "08:30"


@pytest.mark.parametrize(
    ("seconds", "text"), [(-5, "0 s"), (59, "59 s"), (299, "4 min"), (86_399, "23 h"), (172_800, "2 d")]
)
def test_a_duration_rounds_down(seconds, text):
    assert show("{{ value|duration }}", timedelta(seconds=seconds)) == text


@pytest.mark.parametrize(("status", "label"), [("returned", "Sent back"), ("succeeded", "Executed")])
def test_a_badge_uses_the_words_that_people_use(status, label):
    assert strip_tags(show("{% badge value %}", status)) == label
