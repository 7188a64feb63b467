"""What is known of products is data, and each entry is its own test."""

import re
from collections import Counter

import polars as pl
import pytest

import postmortem as pm
from postmortem import knowledge
from postmortem.analysis.logs.signatures import signatures_of
from postmortem.diagnosis.engine.kinds import KINDS
from tests import recordings

PRODUCTS, SIGNATURES, LIMITS = knowledge.built_in()
ROLES = "proxy application store broker supervisor runtime library system".split()


@pytest.fixture(scope="module")
def matched():
    """The ids that each example gets where logs are read, whose regexes are not Python's."""
    examples = [example for each in SIGNATURES for example in each.examples]
    events = pl.DataFrame({"message": examples}).with_columns(detail=pl.lit(None, pl.String))
    return dict(zip(examples, signatures_of(events, SIGNATURES).fill_null(""), strict=True))


@pytest.mark.parametrize("signature", SIGNATURES, ids=lambda each: each.id)
def test_a_signature_matches_its_examples_and_is_complete(signature, matched):
    knowledge.check(signature)
    assert signature.examples and signature.source and signature.kind in KINDS
    assert signature.about in ("", *(each.name for each in PRODUCTS))
    assert signature.next_step or not KINDS[signature.kind].names_a_mechanism
    assert not re.search(r"[.!?](?: |$)|\n", signature.title)
    for example in signature.examples:
        assert signature.id in matched[example].split()
        assert all(signature.spell(example, "api"))


def test_ids_and_names_are_unique():
    for names in ([each.id for each in SIGNATURES], [each.name for each in PRODUCTS]):
        assert [name for name, count in Counter(names).items() if count > 1] == []


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda each: each.name)
def test_a_product_has_a_known_role_and_patterns_that_pass_over_an_ordinary_line(product):
    assert product.role in ROLES and product.runtime in ("", *(each.name for each in PRODUCTS))
    line = "2026-03-04 09:15:07.000 INFO [worker-1] shop.Web - Cart saved"
    assert not (product.own and pl.Series([line]).str.contains(product.own).any())
    assert not (product.client and re.search(product.client, line))


@pytest.mark.parametrize("name", [name for name, e in recordings.ANSWERS.items() if e["healthy"]])
def test_no_signature_of_a_mechanism_matches_a_healthy_recording(name):
    logs = pm.load(recordings.HERE / f"{name}.tar.xz").logs
    mechanisms = [each for each in SIGNATURES if KINDS[each.kind].names_a_mechanism]
    events = pl.from_pandas(logs[["message", "detail"]].astype("str"))
    assert len(events) > 100 and set(signatures_of(events, mechanisms).drop_nulls()) == set()


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: f"{limit.product} {limit.used}")
def test_a_limit_is_of_a_known_product_and_has_one_bound(limit):
    assert limit.product in ("", *(each.name for each in PRODUCTS))
    assert bool(limit.limit) != bool(limit.free)
    assert limit.when_full in ("queues", "refuses", "fails", "evicts")
