import pytest

from postmortem.masking.prose import mask_prose
from tests.masking.test_shapes import HARMLESS, SECRETS, leaking


def test_prose_hides_and_keeps_what_a_log_does():
    assert leaking(map(mask_prose, SECRETS)) == []
    assert list(map(mask_prose, HARMLESS)) == HARMLESS


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("**Password:** hunter2abc", "**Password:** ***"),
        ("**Token**: hunter3abc, then *retry*", "**Token**: ***, then *retry*"),
        ("`password`: `hunter2abc`", "`password`: `***`"),
        ("password=hunter*2)abc and more", "password=*** and more"),
        ("[l](https://x/?token=abc123def) | next |", "[l](https://x/?token=***) | next |"),
        ("password=*** and secret=hunter2abc", "password=*** and secret=***"),
    ],
)
def test_a_secret_is_hidden_and_the_markup_stays(typed, shown):
    assert mask_prose(typed) == shown


@pytest.mark.parametrize(
    "typed", ["![token: expiry](attachment:a.png)", "![x](data:image/png;base64,AApwd/MIIAbc1==)"]
)
def test_a_picture_is_left_whole(typed):
    assert mask_prose(f"{typed} password=hunter2abc") == f"{typed} password=***"


def test_a_secret_that_ends_in_markup_is_not_given_away():
    assert "hunter" not in mask_prose("password=hunter2`abc| ok")
