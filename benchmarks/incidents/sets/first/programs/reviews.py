"""Product reviews. The byline pattern backtracks on a long name that ends in punctuation."""

import logging
import re

from tinyserve import serve

log = logging.getLogger("reviews.intake")
BYLINE = re.compile(r"^(\w+\s?)+$")


def _check_byline(byline: str) -> bool:
    return BYLINE.match(byline) is not None


def _sentiment(text: str) -> int:
    return sum(len(set(word) & set("great")) for word in text.split())


def _submit(review: int) -> object:
    if review % 14 == 0:
        log.error("Photo of review %d has an unsupported colour profile", review)
    byline = "VerifiedPurchaser2024x!" if review % 9 == 0 else f"customer {review}"
    return _check_byline(byline), _sentiment("arrived early and works great " * 1200)


if __name__ == "__main__":
    serve({"/reviews": _submit})
