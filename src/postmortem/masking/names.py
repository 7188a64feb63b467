"""The names that secrets go by. Each pattern matches the end of a name."""

from postmortem.masking.syntax import CODED_QUOTE, QUOTE, either, words

# Chosen by a person, so that it may look like anything.
PASSWORD = either(
    r"pass[_-]?(?:wor[dt]s?|wd|phrase|code)|pwd|pswd|密码",
    r"(?:[_.-]|db|pg|ssh|key|store|require|admin|user|root|smtp)pass|(?-i:[a-z]Pass)",
    r"(?:[_.-]|bind|root)pw|masterauth|authentication_string",
)
_KEY_KINDS = words(
    """api access account secret private priv signing encryption license master auth app
    application client session subscription shared hmac consumer admin unseal recovery"""
)
_KEY = rf"{_KEY_KINDS}(?:[_. \[-]|%5b)?keys?"
# Issued by a machine, so that it does not read as a word.
ISSUED = either(
    _KEY,
    r"secrets?|tokens?|credentials?|creds|jaas[_.]config|user[_.]info|key[_-]data",
    r"(?:j|php|net_)sess(?:ion)?id|connect\.sid|authorization|cookies?",
)
SECRET = either(PASSWORD, ISSUED)
# These also end the names of loggers, so a bare colon after one introduces no secret.
BRIEF = r"(?:_|\b|%5b)(?:pass|pw|sig|signature|auth|otp|cvv|cvc)"

_GOES_ON = r"(?:[_.-]|(?-i:[A-Z0-9]))[\w.-]*"
_QUALIFIABLE = either(PASSWORD, _KEY, r"secret|credentials|azure\.sas")
QUALIFIED = _QUALIFIABLE + _GOES_ON  # DB_PASSWORD_PROD, SecretString
VARIABLE = _QUALIFIABLE + r"_\w+"  # unlike the others, never a class, a file or a host
# As often something else, so that only an opaque value is taken for a secret.
DOUBTFUL = either(
    QUALIFIED,
    BRIEF,
    f"token{_GOES_ON}",
    r"[a-z][_.-]?key|pass|_assertion|remember[_-]me|(?:[?&]|auth[_-]?|authorization[_-]?)code",
    r"(?:_|\b)(?:session(?:[_-]?id)?|sid|jwt|csrf|xsrf|pat|psk|salt|pepper)",
)

# What ends the name of something that is about a secret, and is not one.
ABOUT = words(
    """file filename path dir location url uri endpoint port name names ref arn alias type
    kind method mode policy provider providers class algorithm encoder encryption format source
    store manager service_host version enabled required set reset changed valid status state result
    reason error errors failures attempts count total length size ttl age timeout expiry expires
    expiration at in time ms seconds days duration interval lifetime header field prefix
    stdin command prompt"""
)
# Keys that find things, and passes and keys that open nothing.
NO_SECRET = either(
    words(
        """partition primary foreign routing cache sort hash row shard object s3 idempotency
        public pub host group message record lock dedup unique business correlation map redis"""
    )
    + "[_.-]?key",
    r"(?:proxy|cgi|wsgi|memcached|grpc|first|second|render)[_.-]?pass",
    r"(?:unexpected|unrecognized|unknown|near) token",
)

OPENS, CLOSES = r"(?:\[|%(?:25)?5b)", r"(?:\]|%(?:25)?5d)"
# As forms and code write a name: `user[password]`, `env["TOKEN"]`, `tokens[0]`.
SUBSCRIPT = rf"{CLOSES}?(?:{OPENS}(?:[0-9]*|first|second|value){CLOSES})?"
_UNQUOTED = either(QUOTE, CODED_QUOTE) + "?"
EQUALS = rf"{_UNQUOTED}{SUBSCRIPT}[ \t]*(?:=>|:=|=)"
# A colon straight after a bracket more often ends a header, as in `[token]: renewed`.
ASSIGNED = either(EQUALS, rf"{_UNQUOTED}(?:\] )?[ \t]*[:：]") + r"[ \t]*"
