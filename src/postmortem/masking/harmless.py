"""What follows a secret's name and is no secret. Hiding a reason would change the diagnosis."""

from postmortem import knowledge
from postmortem.masking import names
from postmortem.masking.names import ASSIGNED, ISSUED, PASSWORD
from postmortem.masking.syntax import MARK, QUOTE, Step, either, unmark, words

# The first words of reasons, and words that go on with a sentence after a value.
OPENER = words(
    """connection connect context dial rpc timed too unable cannot can't could couldn't not no
    unknown unexpected permission operation deadlock http must should does did has is was are were
    requires? required flag option argument and or but for from to with at in on by as via because
    while when after using retrying running starting"""
)
OUTCOME = words(
    """fail(?:ed|ure) error exception denied refused rejected expired revoked invalid incorrect
    missing mismatch timeout timed_?out exceeded exhausted unavailable unreachable unauthori[sz]ed
    unauthenticated forbidden throttled cancell?ed aborted not_?found too_?many malformed
    broken.pipe out.of.memory bad.?gateway internal.?server.?error"""
)
_NOTHING = words("true false null nil none undefined empty unset")
_STATE = words(
    "yes no on off ok eof success valid present enabled disabled required basic ldap oauth2?"
)
_ENDS = rf"(?:[,;:.)\]}}]*(?:\s|$|{QUOTE}|\\+[nrt])|[,;&][a-z]|\b[)(])"
_COLON = r"[^\s\"']: +"  # in a sentence, and not in JSON
_NOT_A_PASSWORD = either(ISSUED, names.BRIEF, names.QUALIFIED)
_WORD = "(?-i:[A-Z]?[a-z]{1,14}|[A-Z]{2,8})"
_NUMBER = r"(?:-?[0-9]{1,3}|[0-9.]{1,8} ?(?:[mnuµ]?s|%))"
# Such as `db-2`, `vault.internal` and `doesn't`.
_TERM = rf"/?(?:{_WORD}|[a-z]{{1,3}}[0-9])(?:[./_'-](?:{_WORD}|[0-9]{{1,4}}))*"
# Such as `HikariPool-1`.
_COMPONENT = r"(?-i:[A-Z]?[a-z]{2,14}(?:[A-Z][a-z]{1,14}){1,4})"
_PRODUCT = "(?-i:[A-Z][a-z]{1,9}(?:SQL|DB|MQ))"
_SPEAKER = rf"(?:{_COMPONENT}(?:-[0-9]{{1,3}})?|{_TERM}) - {_WORD} "
_CLASS = r"(?-i:(?:(?:[a-z][a-z0-9]*\.){2,}|(?:[A-Z][A-Za-z]*::)+)[A-Z][A-Za-z$]+)"
_CODE = r"(?-i:E[A-Z_]{3,14}|[A-Z]{2,8}-?[0-9]{3,7}:|[A-Z]{3}-[0-9]+|SQLSTATE\[\w+\])"
_FAILED = r"(?:failed to|unable to|could not|couldn't|cannot|can't|(?-i:[Ee]rror)|while) "
_DONE_TO_A_PASSWORD = words(
    """re?set chang updat hash verif check read load fetch get rotat decrypt encrypt retriev
    validat sav stor generat obtain compar"""
)
_OBJECT = r"[a-z]* (?:[\w']+ ){0,3}[\w.-]*"
_ABOUT = either(f"[_.-]{names.ABOUT}", f"(?-i:{names.ABOUT.title()})")

# Whatever name it follows, a known failure is no secret, and the diagnosis turns on it.
_KNOWN = knowledge.any_of(knowledge.built_in().signatures)
BY_SIGNATURE = Step(rf"(: +){MARK}+({QUOTE}?(?-i:{_KNOWN}))", "${1}${2}")
BY_NAME = unmark(
    (either(names.NO_SECRET, _ABOUT) + either(ASSIGNED, ">", " "), ""),
    (r"--(?:no|ask|skip|prompt|use|with)-[\w-]+ +|:secret:", ""),  # a switch; Amazon's names
)
BY_VALUE = unmark(
    # No value at all: the string or the field ends here, or the next one starts.
    ("[^\\s\"'] ?[=:] *", rf"{QUOTE}(?:, ?{QUOTE}|[}}\]\s]|$)"),
    ("", rf"[,;&)](?:\s|$|{QUOTE}|[\w.%\[\]-]+=)|=\s|--?[a-z][a-z-]*(?:[\s=]|$)"),
    (":", ":"),
    (f"{QUOTE}, ?", rf"{QUOTE}[\w.@-]+{QUOTE} ?:"),
    (r"\S= +", r"[a-z_.]+=[^=\s]"),
    ("", rf"{QUOTE}?(?:{_NOTHING}|\*{{3}}|\?|\$[0-9]|%s){_ENDS}|\*{{3}}@|{_STATE}{_ENDS}"),
    # What stands for a value. That one was never filled in is often the cause.
    ("", rf"{QUOTE}?(?:\$\{{[\w.-]+\}}|(?-i:\$[A-Z]+_[A-Z_]+)|<[a-z -]+>){_ENDS}"),
    (_COLON, "<[a-z]+ [a-z]"),
    ("", r"(?:self|settings|os|config|request)\.[a-z_.]+[,)\[(\s]"),
    (" = ", r"(?:await )?[a-z_.]+\("),
    # A structure, whose members have names of their own.
    ("", rf"(?:\[\s*)?\{{\s*(?:{QUOTE}|\}}|$|[\w-]+ ?[=:])|\[\s*\]"),
    (r'"\s*:\s*', r"\[\s*[0-9\[tfn-]"),
    (rf"\b(?:old)?pwd{ASSIGNED}", rf"{QUOTE}?(?:[/~]|[a-z]:\\)"),
    (rf"(?:_key|credentials){ASSIGNED}", rf"{QUOTE}?/[\w/.-]+\.(?:json|pem|key|p12){_ENDS}"),
    # Counts, durations, ports, statuses and ZooKeeper's sessions.
    (_NOT_A_PASSWORD + ASSIGNED, _NUMBER + _ENDS),
    (f"tokens{ASSIGNED}", f"[0-9][0-9.,/]*[km]?{_ENDS}"),
    (f"{ISSUED}:", f"[0-9]{{2,5}}(?:/|{_ENDS})"),
    (f"session(?:[_-]?id)?{ASSIGNED}", "0x"),
    (_COLON, f"[1-5](?:[0-9]{{2}}|xx){_ENDS}"),
    # A reason: an error's class or code, where it happened, or a sentence.
    ("[:：] *", r"\p{Han}|\\+u[4-9]"),
    ("", rf"{OUTCOME}{_ENDS}|[\w.$]*(?-i:Exception|Error){_ENDS}|{_CLASS}{_ENDS}"),
    (_COLON, rf"[a-z_.]*{OUTCOME}[a-z_]*{_ENDS}|{_CODE}{_ENDS}|(?:status|code|err|error)\w*="),
    (_COLON, r"[\[(](?:errno|winerror|ssl|[0-9]+[,)])|[a-z]+[0-9]{0,3}: |i/o |http/[0-9]|curl "),
    (_COLON, r"https?://|(?:[0-9]+\.){3}[0-9]+\b|[\w.-]+:[0-9]{2,5}\b[ :]|[a-z.]+\([a-z]+="),
    (_COLON, rf"'\w+' object |{_TERM}: [a-z]|{_WORD} timed out"),
    (_COLON, rf"{QUOTE}(?:[a-z]+ )+(?:{OUTCOME}|timed out)"),
    ("[: ] *", rf"{OPENER}(?: |$)"),
    (f"{ISSUED}: +", rf"{_WORD}(?:'t|-[0-9]{{1,3}})?,? (?:\b|[\"'\\/(\[])|(?-i:[A-Z]{{3}}){_ENDS}"),
    (f"{_FAILED}{_OBJECT}{ISSUED}: +", rf"(?:{_TERM}|{_COMPONENT}-[0-9]{{1,3}}){_ENDS}"),
    (f"{ISSUED}: +", rf"{_SPEAKER}|{_PRODUCT} |std::[a-z_]+{_ENDS}"),
    (_COLON, rf"(?:[\[(](?:http )?[1-5][0-9]{{2}}[\])]|SIG(?:KILL|TERM|SEGV|ABRT)){_ENDS}"),
    (f"{_FAILED}{_DONE_TO_A_PASSWORD}{_OBJECT}{PASSWORD}: +", f"{_TERM},? |{_SPEAKER}"),
)
