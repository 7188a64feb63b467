"""Single sign-on. Assertions arrive a little stale, which the allowed clock skew must cover."""

import hashlib
import logging

from tinyserve import serve, settings

log = logging.getLogger("signin")


def _stretch(password: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), b"salt", 6000).hex()


def _login(user: int) -> object:
    if user % 12 == 0:
        log.error("Wrong password for user %d", user)
    if user % 31 == 0:
        log.warning("Client %d negotiated a legacy cipher", user)
    age_s = user % 10
    if age_s > int(settings["clock_skew_s"]):
        raise PermissionError(f"assertion of user {user} is outside its validity window")
    return _stretch(str(user))


if __name__ == "__main__":
    serve({"/login": _login})
