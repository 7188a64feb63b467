"""A series' name and labels, and the one text that spells both: `up{job="shop"}`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

Labels = tuple[tuple[str, str], ...]

_LABEL = r'([^\s=,{}"][^=,{}"]*)=("(?:[^"\\]|\\.)*+")'
_SELECTOR = re.compile(rf"(?s)([^{{}}]*)\{{((?:{_LABEL},? ?)*+)\}}")


def spelt(name: str, labels: Mapping[str, str]) -> str:
    pairs = (f"{key}={json.dumps(labels[key], ensure_ascii=False)}" for key in sorted(labels))
    return f"{name}{{{','.join(pairs)}}}" if labels else name


def parts(metric: str) -> tuple[str, Labels]:
    """A text that is no selector is all name."""
    if selector := _SELECTOR.fullmatch(metric):
        with suppress(ValueError):
            labels = re.findall(_LABEL, selector[2])
            return selector[1].strip(), tuple((key, json.loads(text)) for key, text in labels)
    return metric, ()
