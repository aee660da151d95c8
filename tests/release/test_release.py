"""Everything in records/ still holds. Additions pass."""

import operator

import pytest
import record
from python_interface import keeps


@pytest.fixture(scope="module")
def current():
    return record.current()


def released_parts():
    """Each record's lines, with those of each optional part apart, so that it can be skipped."""
    for name, kept_by in ("python", keeps), ("commands", operator.eq), ("metrics", operator.eq):
        parts = {None: []}
        for line in (record.RECORDS / f"{name}.txt").read_text().splitlines():
            parts.setdefault(record.optional_part(line), []).append(line)
        for part, lines in parts.items():
            reason = f"{part} needs {record.OPTIONAL.get(part)}"
            skip = pytest.mark.skipif(part in record.UNAVAILABLE, reason=reason)
            yield pytest.param(f"{name}.txt", kept_by, lines, id=part or name, marks=skip)


@pytest.mark.parametrize(("name", "kept_by", "released"), list(released_parts()))
def test_nothing_released_has_gone_or_changed(name, kept_by, released, current):
    assert released
    lost = [old for old in released if not any(kept_by(new, old) for new in current[name])]
    assert not lost, "released, but gone or changed:\n" + "\n".join(lost)


@pytest.mark.parametrize(
    ("released", "changed", "compatible"),
    [
        ("f(a, b=1)", "f(a, b=1, c=2, *rest, d=3, **options)", True),
        ("f(a, /, *, b, c=1)", "f(renamed=0, b=1, *, d=0, c=1)", True),
        ("f(*arrays, **options)", "f(*operands, axis=None, **more)", True),
        ("f(a)", "g(a)", False),
        ("f(a)", "f", False),
        ("f(a)", "f(b)", False),
        ("f(a)", "f(a, /)", False),
        ("f(a)", "f(*, a)", False),
        ("f(a)", "f(a, *, b)", False),
        ("f(a, b)", "f(b, a)", False),
        ("f(a, b=1)", "f(a)", False),
        ("f(a=1)", "f(a)", False),
        ("f(a=1)", "f(a=2)", False),
        ("f(a=1)", "f(new=0, a=1)", False),
        ("f(*arrays)", "f(new=0, *arrays)", False),
        ("f(**options)", "f()", False),
    ],
)
def test_which_signatures_are_compatible(released, changed, compatible):
    assert keeps(changed, released) == compatible
