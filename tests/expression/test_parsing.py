import pytest

from rayident import InputError
from rayident.expression.parsing import parse
from rayident.expression.printing import to_text
from rayident.expression.tree import size, variables


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("__import__('os').getcwd()", "cannot contain"),
        ("x.real", "cannot contain"),
        ("[x for x in y]", "cannot contain"),
        ("a < b < c", "single comparisons"),
        ("sine(x)", "Did you mean 'sin'"),
        ("min(x)", r"min\(a, b\)"),
        ("x^2", r"x\*\*2"),
        ("col(x)", "in quotes"),
        ("2 x", "cannot be read"),
        ("", "cannot be read"),
        ("1e999", "too large"),
        ("x+" * 60_000 + "x", "characters"),
        ("x+" * 20_000 + "x", "levels deep"),
        ("-" * 300 + "x", "levels deep"),
        ("+".join(["(" + "*".join("x" * 60) + ")"] * 60), "has size"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse(text)


@pytest.mark.parametrize(
    "name", ["E", "lambda", "exp", "pi", "col", "None", "flow rate (%)", 'it\'s "x"\n', "\u00b5", "2"]
)
def test_any_column_name_reads_back(name):
    assert variables(parse(to_text(name))) == [name]


def test_size_counts_operators_constants_and_variables():
    assert size(parse("21.4 + 0.6*y - 1.3*u")) == 9
    assert size(parse("a/sqrt(1 + b**2)")) == 8
    assert size(parse("where(a > 1, b, 0)")) == 6
