import pytest
from rehook import LabelSelector, PermanentError, load


def test_it_is_put_in_kubectls_syntax() -> None:
    rules = [{"key": "c", "operator": "NotIn", "values": ["x", "y"]}, {"key": "r.io/D", "operator": "DoesNotExist"}]
    selector = load(LabelSelector, {"matchLabels": {"b": "", "a": "1"}, "matchExpressions": rules})
    assert selector.format() == "a=1,b=,c notin (x,y),!r.io/D"


@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"a": "1,b"}},
        {"matchLabels": {"": "x"}},
        {"matchLabels": {"a/b/c": "x"}},
        {"matchLabels": {"a": "-x"}},
        {"matchExpressions": [{"key": "a", "operator": "In"}]},
        {"matchExpressions": [{"key": "", "operator": "Exists"}]},
    ],
)
def test_one_that_would_select_something_else_is_refused(selector: object) -> None:
    with pytest.raises(PermanentError, match="InvalidSelector"):
        load(LabelSelector, selector).format()
