"""Every operation on identifiers, and on rows of columns, against plain Python."""

import bisect
import itertools
import operator
import random
from collections import Counter

import numpy as np
import pytest
import warpset as ws
from identifier_samples import WIDTHS, draw, pool, raw
from support import refused

MULTISETS = {
    ws.set_difference: operator.sub,
    ws.set_intersection: operator.and_,
    ws.set_union: operator.or_,
    ws.set_symmetric_difference: lambda a, b: (a - b) + (b - a),
    ws.merge: operator.add,
}
SETS = {
    ws.setdiff1d: operator.sub,
    ws.intersect1d: operator.and_,
    ws.union1d: operator.or_,
    ws.setxor1d: operator.xor,
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def check(c, cases, optimize=True):
    """Each case is a lazy array, or a list of columns, and its elements or rows."""
    results = c.run(*(lazy for lazy, _ in cases), optimize=optimize)
    for number, (result, (lazy, expected)) in enumerate(zip(results, cases, strict=True)):
        if isinstance(result, list):
            actual = list(zip(*(column.tolist() for column in result), strict=True))
        else:
            actual = result.tolist()
        assert actual == list(expected), f"case {number}, {lazy}"


def key_cases(array, a, b, third):
    """What takes one column or several. `array` makes an operand of keys."""
    x, y, z, up_x, up_y = map(array, (a, b, third, sorted(a), sorted(b)))
    counts = Counter([*set(a), *set(b), *set(third)])
    distinct, occurrences = ws.unique(x, return_counts=True)
    cases = [
        (ws.unique(x), sorted(set(a))),
        (distinct, sorted(set(a))),
        (occurrences, [count for _, count in sorted(Counter(a).items())]),
        (ws.isin(x, y), [key in b for key in a]),
        (ws.isin(x, ws.unique(y), invert=True), [key not in b for key in a]),
        (ws.searchsorted(up_x, y), [bisect.bisect_left(sorted(a), key) for key in b]),
        (ws.searchsorted(up_x, y, "right"), [bisect.bisect_right(sorted(a), key) for key in b]),
        (ws.union([x, y, z]), sorted(counts)),
        (ws.at_least(2, [x, y, z]), sorted(key for key in counts if counts[key] > 1)),
        (ws.intersection([x, y, z]), sorted(key for key in counts if counts[key] == 3)),
        (ws.overlaps([x, y], [z]), [len(set(each) & set(third)) for each in (a, b)]),
        (ws.sort(x, descending=True), sorted(a, reverse=True)),
    ]
    cases += [(call(x, y), sorted(on(set(a), set(b)))) for call, on in SETS.items()]
    for call, on in MULTISETS.items():
        expected = sorted(on(Counter(a), Counter(b)).elements())
        cases.append((call(up_x, up_y), expected))
        downward = [array(sorted(keys, reverse=True)) for keys in (a, b)]
        cases.append((call(*downward, descending=True), expected[::-1]))
    rows = np.arange(len(a)), np.arange(len(a), len(a) + len(b))
    merged = sorted(enumerate(sorted(a) + sorted(b)), key=operator.itemgetter(1))
    cases.append((ws.merge(up_x, up_y, values=rows)[1], [row for row, _ in merged]))
    return cases


def column_cases(c, rng, dtype, keys):
    a = draw(rng, keys)
    b, one = draw(rng, keys, len(a)), rng.choice(keys)
    x, y = c.array(a, dtype), c.array(b, dtype)
    mask = [rng.random() < 0.5 for _ in a]
    picks = [rng.randrange(len(a)) for _ in a]
    numbers = np.array([rng.randrange(4) for _ in a], np.int32)
    lazy_mask = c.array(mask, bool)
    by_key = sorted(zip(a, b, strict=True), key=operator.itemgetter(0))
    runs = [(key, [v for _, v in run]) for key, run in itertools.groupby(by_key, lambda r: r[0])]
    groups = ws.group_by(x).agg(**{op: (y, op) for op in ("min", "max", "first", "last", "count")})
    cases = [
        (x[lazy_mask], itertools.compress(a, mask)),
        (x[picks], [a[at] for at in picks]),
        (x[::-3], a[::-3]),
        (ws.sort(x)[:3], sorted(a)[:3]),
        (ws.concatenate([x, [], y]), a + b),
        (ws.where(lazy_mask, x, y), [p if m else q for m, p, q in zip(mask, a, b, strict=True)]),
        (ws.where(lazy_mask, one, y), [one if m else q for m, q in zip(mask, b, strict=True)]),
        (ws.fill(x, one, len(a) // 2), a[: len(a) // 2] + [one] * (len(a) - len(a) // 2)),
        (c.full(3, one, dtype), [one] * 3),
        (ws.minimum(x, y), map(min, a, b)),
        (ws.maximum(x, one), [max(key, one) for key in a]),
        (ws.count(x), [len(a)]),
        (list(ws.sort(x, y)), by_key),
        (ws.sort(numbers, x)[1], [a[at] for at in np.argsort(numbers, kind="stable")]),
        (ws.sort([c.array(numbers), x]), sorted(zip(numbers.tolist(), a, strict=True))),
        (list(groups.values()), [(k, min(v), max(v), v[0], v[-1], len(v)) for k, v in runs]),
        (ws.set_difference(c.arange(len(a)), [0], values=(x, None))[1], a[1:]),
    ]
    cases += [(compare(x, y), map(compare, a, b)) for compare in COMPARISONS]
    cases += [(compare(x, one.hex()), [compare(key, one) for key in a]) for compare in COMPARISONS]
    return cases + ([(x.min(), [min(a)]), (x.max(), [max(a)])] if a else [])


@pytest.mark.parametrize("dtype", WIDTHS)
def test_operations_match_python(c, dtype):
    for seed in range(12):
        rng = random.Random(seed)
        keys = pool(rng, WIDTHS[dtype])
        sets = [draw(rng, keys) for _ in range(3)]
        cases = key_cases(lambda each: c.array(each, dtype), *sets)
        check(c, cases + column_cases(c, rng, dtype, keys), optimize=seed % 4 > 0)


@pytest.mark.parametrize(
    "dtypes",
    [
        ["int8", "bool"],
        ["int32", "uint32"],
        ["uint64", "int64"],
        ["float64", "int16", "float32"],
        ["uuid", "int64", "uint8"],
        ["bytes16", "uuid"],
        ["bytes32"],
    ],
    ids="-".join,
)
def test_rows_of_columns_match_python(c, dtypes):
    def choices(rng, dtype):
        if dtype in WIDTHS:
            return rng.sample(pool(rng, WIDTHS[dtype]), 6)
        if np.dtype(dtype).kind in "bf":
            return [False, True] if dtype == "bool" else [-np.inf, -1.5, 0.0, 0.25, np.inf]
        return [np.iinfo(dtype).min, np.iinfo(dtype).max // 2 + 1, 1, np.iinfo(dtype).max]

    def array(rows):
        return [c.array([row[at] for row in rows], dtype) for at, dtype in enumerate(dtypes)]

    for seed in range(4):
        rng = random.Random(seed)
        rows = list(itertools.product(*(choices(rng, dtype) for dtype in dtypes)))
        sets = [draw(rng, rows) for _ in range(3)]
        packed = ws.unpack(ws.sort(ws.pack(array(sets[0]))), dtypes)
        check(c, [*key_cases(array, *sets), (packed, sorted(sets[0]))])


@pytest.mark.parametrize("dtype", WIDTHS)
def test_large_resident_sets(c, dtype):
    """Past what travels inside a plan, with keys that share all but their last three bytes."""
    rng = random.Random(1)
    prefix = rng.randbytes(WIDTHS[dtype] - 3)
    a, b = ([prefix + rng.randrange(10**5).to_bytes(3, "big") for _ in range(70_000)] for _ in "ab")
    x, members = c.array(raw(a, dtype), dtype), set(b)
    y = c.put("b", raw(b, dtype), dtype=dtype, as_set=True)
    expected = [sorted(set(a) - members), [key in members for key in a]]
    check(c, list(zip([ws.setdiff1d(x, y), ws.isin(x, y)], expected, strict=True)))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_the_hash_chains_those_of_the_words(c, dtype):
    key, expected = random.Random(2).randbytes(WIDTHS[dtype]), 7
    for word in np.frombuffer(key, ">u8"):
        expected = ws.hash(c.array(word), expected).item()
    x = c.array([key], dtype)
    assert ws.hash(x, 7).item() == expected
    fractions = [expected / 2**64 + margin for margin in (-1e-9, 1e-9)]
    assert [ws.sample(x, fraction, 7).count() for fraction in fractions] == [0, 1]


def test_rows_are_promoted_column_by_column_and_packed_keys_are_kept(c):
    src, dst = c.array([2, 1, 1], "int32"), c.array([5, 7, 7], "uint8")
    check(c, [(ws.setdiff1d([src, dst], [[1, 300], [7, 300]]), [(2, 5)])])
    check(c, [(ws.isin([src, dst], {(2, 5), (5, 2)}), [True, False, False])])
    edges = c.put("edges", ws.pack([src, dst]), as_set=True)
    assert edges.dtype == "bytes16"
    check(c, [(ws.unpack(edges, ["int32", "uint8"]), [(1, 7), (2, 5)])])
    check(c, [(ws.unique([c["edges"], c["edges"]])[1], edges.numpy().tolist())])
    with refused(r"not 2 and 1.*ws\.pack"):
        ws.setdiff1d([src, dst], edges)
    with refused("up to 32 bytes, and these have 40"):
        ws.unique([c.arange(2)] * 5)
    with refused("float64"):
        ws.isin([c.arange(2), dst], [[0.5, 1.0], dst])


def test_uuids_and_bytes_mix_only_by_astype(c):
    key = bytes(range(16))
    uuids, plain = c.array([key], "uuid"), c.array(raw([key], "bytes16"))
    with refused(r'uuid and bytes16 can\'t be mixed.*astype\("uuid"\)'):
        ws.isin(uuids, plain)
    assert ws.isin(uuids, plain.astype("uuid")).item()
    assert uuids.astype("bytes16").to_strings() == [key.hex()]
    for attempt, cause in [
        (lambda: uuids - uuids, "no arithmetic; for sets use ws.setdiff1d"),
        (lambda: uuids == 1, "can't be mixed"),
        (lambda: uuids.astype("uint64"), "can't be converted"),
        (lambda: uuids.astype("bytes32"), "can't be converted"),
        (lambda: ws.union1d(uuids, c.arange(1)), "can't be mixed"),
        (lambda: uuids.sum().numpy(), "uuid"),
        (lambda: ws.fill(uuids, 0).numpy(), "uuid"),
        (lambda: c.arange(1) == "1", "strings"),
    ]:
        with refused(cause):
            attempt()
