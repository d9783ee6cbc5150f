import pytest

from rayident import InputError
from rayident.settings.parsing import read_settings


def test_options_win_over_the_file_and_that_over_defaults(tmp_path):
    (tmp_path / "s.toml").write_text('time_limit = "2m"\nmax-size = 30\nengine = "threads"')
    settings = read_settings({"max_size": "40", "seed": None}, tmp_path / "s.toml", engine="ray")
    assert (settings.time_limit, settings.max_size, settings.engine) == (120, 40, "threads")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"time_limt": 3}, "Did you mean 'time_limit'"),
        ({"time_limit": "soon"}, "--time-limit cannot be 'soon': write a time such as 30s"),
        ({"time_limit": "0s"}, "greater than 0"),
        ({"test": "1.5"}, "between 0 and 1"),
        ({"sliding_window": "0.5,0.1,0.2"}, "START <= MAX"),
        ({"operators": "add,sine"}, "Did you mean 'sin'"),
        ({"shift_pressure": "nan"}, "finite"),
        ({"engine": "threads", "address": "head:6379"}, "needs the ray engine"),
        ({"success_ratio": 0}, "may never end"),
    ],
)
def test_a_bad_setting_is_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        read_settings(options)
