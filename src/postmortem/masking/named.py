"""Secrets that are known by the name before them.

Each way of naming marks where its value starts. The marks on what is harmless are taken off, and
the values that remain are hidden as far as their quoting goes. So every way of naming works with
every way of quoting, and JSON stays JSON.
"""

from postmortem.masking import harmless
from postmortem.masking.names import (
    ASSIGNED,
    BRIEF,
    CLOSES,
    DOUBTFUL,
    EQUALS,
    OPENS,
    PASSWORD,
    QUALIFIED,
    SECRET,
    SUBSCRIPT,
    VARIABLE,
)
from postmortem.masking.syntax import (
    CODED_QUOTE,
    GAP,
    MARK,
    MASK,
    OPAQUE,
    OPAQUE_START,
    QUOTE,
    STRONG,
    Rule,
    Span,
    Step,
    either,
    hide,
    mark,
    mark_after,
    unmark,
    words,
)

_NAME = either(SECRET, QUALIFIED, BRIEF)
_FULL_NAME = either(SECRET, QUALIFIED, "(?-i:_KEY)", r"token_\w+")
_SCHEME = words("basic bearer digest negotiate ntlm token apikey key bot splunk ssws oauth")
BLOCK = "[|>][+-]?"  # YAML's sign that the value is on the lines below
_BREAK = r"(?:\n|\\+n)"
_BREAK_IN_HTTP = rf"(?:(?:\r|\\+r)?{_BREAK})"
_CONNECTS = r"(?:(?:PDO|mysqli)->__construct|mysqli?_connect)"  # PHP's traces show the arguments
_IDENTIFIED = r"identified (?:with \w+ )?(?:by|as)"
_CIPHERS = r"(?:\bcrypt|(?:pgp_sym|aes)_(?:en|de)crypt)\("
_ENCRYPTS = either(r"\bcrypt\(", rf"{_CIPHERS}(?:[\w.$]+|'[^'\n]*'), ?")  # a password, or a key
_ITEM = r'[^\s"\\]*[^\s"\\:]'
_LINE_ENDS = rf'(?:{_BREAK}|\\*"(?:\W|$)|$)'
_MEMBER = r"""(?:[^"'\\\n]|\\+[^"'\\\n])*"""
_NEXT_ARGUMENT = rf"(?:{QUOTE},?|,)?[ \t]+|{QUOTE},|{_BREAK} *- "
_FLAGS = {
    r"(?:mysql|mariadb)[a-z-]*": "(?-i:-p)",
    "curl": rf"(?:(?-i:-[a-zA-Z]*[uU])|--(?:proxy-)?user)(?:=|{_NEXT_ARGUMENT})?"
    rf"{QUOTE}?[\w.@-]*:",
    r"(?:redis|valkey)-cli": rf"(?:-a(?:{_NEXT_ARGUMENT})|auth )",
    "openssl": "(?-i:-k) ",
    r"(?:sshpass|mongo[a-z]*|cqlsh|beeline|(?:docker|podman|registry|az|oc) login)": (
        f"(?-i:-p)(?:{_NEXT_ARGUMENT})?"
    ),
    r"(?:sqlcmd|bcp|mosquitto_[ps]ub|ipmitool)": f"(?-i:-P)(?:{_NEXT_ARGUMENT})?",
    "htpasswd": r"-\w*b\w* \S+ \S+ ",
    "rabbitmqctl": r"(?:add_user|change_password|authenticate_user) \S+ ",
    "smbclient": r"(?-i:-U) ?[^\s%]+%",
    r"ldap(?:search|add|modify|delete|whoami)": f"(?-i:-w)(?:{_NEXT_ARGUMENT})",
}

# OpenTelemetry wraps a value in its type.
_TYPED = rf"(?:[\[{{]+{GAP}*{QUOTE}(?:(?:string|bytes|array)_?value|values){ASSIGNED})*"
# A name and its value as two fields: Kubernetes' variables and Hadoop's properties.
NAME_FIELD = either(rf"(?:name|key){ASSIGNED}{QUOTE}?", "<name>") + rf"[\w.-]*{_FULL_NAME}"
VALUE_FIELD = either(f"(?:parameter)?value{ASSIGNED}{_TYPED}", "<value>", "<string>")
_BETWEEN_FIELDS = either(  # Hadoop's, and Jaeger's
    f"<description>[^<]*</description>{GAP}*", rf"{QUOTE}type{ASSIGNED}{QUOTE}\w+{QUOTE},{GAP}*"
)
# Redis's commands, up to the value that they store under a secret's name.
_UNDER = rf"{QUOTE}?(?:[\w.:-]*[_.:-])?(?:{SECRET}|otp)(?:[_.:-][\w.:-]*)?{QUOTE}?"
STORING = either(
    rf"\bp?setex{QUOTE}? {_UNDER} {QUOTE}?[0-9]+{QUOTE}?",
    rf"(?:{QUOTE}set{QUOTE}|\b(?:setnx|getset){QUOTE}?) {_UNDER}",
)
_ELEMENT = either(rf"<[\w:.-]*{_NAME}(?: [^<>\n]*[^<>/\n])?>", f"{NAME_FIELD}{QUOTE}>")

_NAMINGS = (
    rf"(?:{SECRET}|{VARIABLE}){ASSIGNED}",
    rf"{_NAME}(?:{EQUALS}|(?:{QUOTE}|{CODED_QUOTE})[ \t]*:)[ \t]*",
    rf"[\w\]]\[{QUOTE}?[\w.-]*{SECRET}{QUOTE}?\]:[ \t]*",
    rf"{_NAME}{CODED_QUOTE}?{SUBSCRIPT}%(?:25)?3[ad](?:%20|\+)?",
    r"(?-i:[A-Z]_KEY=)|[?&]key=",
    rf"{_FULL_NAME}(?:{QUOTE}|</name>|</key>)?,?{GAP}*{_BETWEEN_FIELDS}?{QUOTE}?{VALUE_FIELD}",
    f"{STORING} ",
    rf"""(?:^|[\s"'])--user[ =]{QUOTE}?[a-z][\w.@-]*:""",
    rf"(?:^|[\s\"'\[])--?[\w.-]*(?:{SECRET}|{QUALIFIED}|pass)(?:{_NEXT_ARGUMENT})",
    rf"(?:requirepass|masterauth|rootpw|bindpw)(?:{_NEXT_ARGUMENT})",
    rf"{SECRET}{QUOTE}(?:;s:[0-9]+:|{_BREAK_IN_HTTP}{{2}})",  # as PHP stores it; a form's field
    rf"{_CONNECTS}\((?:'[^'\n]*', ){{2}}",
    r"temporary password is generated for \S+: ",  # MySQL's may be any signs at all
)
# Each names a secret only if what is beside it follows.
_NAMINGS_BEFORE = (
    (_ELEMENT, rf"{GAP}*(?:<!\[CDATA\[)?[^<]+<"),
    (rf"[\[(]b?{QUOTE}[\w.-]*{SECRET}{QUOTE}, ?", rf"b?{QUOTE}[^\"'\n]+{QUOTE}[\])]"),
    (rf"(?:{_IDENTIFIED}|password(?: for \S+ =)?){GAP}+", rf"[en]?{QUOTE}[^\s,]"),
    (r"(?:create|alter) user \S+ identified by ", r"\w+[0-9_$#]"),  # Oracle's has no quotes
    (rf"{SECRET}(?: (?:not )?like | in ?\(| ?(?:!=|<>) ?)", QUOTE),
    (_ENCRYPTS, f"{QUOTE}[^\\s,]"),
    (rf"\b(?:{PASSWORD}(?: is)?|pass:) ", STRONG),
    # In YAML, a name alone on its line may have its value on the next.
    (rf"(?:^|{_BREAK}) *[\w.-]*{SECRET}: *{MARK}?{_BREAK} +", rf"{QUOTE}?\w{_ITEM}{_LINE_ENDS}"),
    (rf"echo (?:-n )?{QUOTE}?", r"[^\s|]+ \| [^\n|]*password-stdin"),
    (r"(?:password|auth|credentials|secretstr)", rf"\({QUOTE}"),
    (rf"{QUOTE}auth{QUOTE} ", QUOTE),  # Redis's MONITOR and slow log
    (f"value{ASSIGNED}", rf"{QUOTE}{_MEMBER}{QUOTE}, ?{QUOTE}{NAME_FIELD}{QUOTE}"),
    (f"value{ASSIGNED}{_TYPED}", rf"{QUOTE}{_MEMBER}{QUOTE}\}}, ?{QUOTE}{NAME_FIELD}{QUOTE}"),
    (rf"{SECRET}: {MARK}?&[\w-]+ ", r"\S"),  # past YAML's anchor
    ("<value>", f"[^<]+</value>{GAP}*{NAME_FIELD}<"),
    (r"[?&](?:session(?:[_-]?id)?|sid)=", r"\w{8}"),  # in a URL, however it looks
    (r"machine \S+ login \S+ password ", r"\S"),
)
_AND_SO_ON = r"(?: is|(?: \w+){1,2}:|(?: \w+){0,2} for \S+:)?"
_DOUBTFUL_NAMING = either(
    DOUBTFUL + ASSIGNED,
    # After a scheme that is not known, or after words that read as a reason.
    rf"authorization{ASSIGNED}{MARK}[\w-]+ ",
    rf"(?:{PASSWORD}|secret): {MARK}(?:[a-z]+ ){{1,4}}",
    # As a sentence, a table or a structure has it.
    rf"{SECRET}{_AND_SO_ON}[ \t|(\[/>-]{{1,4}}{MARK}?(?:value=)?",
    rf"{SECRET}{ASSIGNED}{MARK}(?:\{{|\[[0-9])[^\]}}\n{MARK}]*?",
    r"--(?:auth|key) |\bbasic |identified by |(?-i:\bAUTH) (?:[a-z]+ )?|setuser [^>\n]* >",
)
_COLUMN = rf"(?:{PASSWORD}\w*|secret|token|api_?key)(?:`|{QUOTE})?"
_INSERT = rf"insert into [^()\n]+\([^()\n]*{_COLUMN}(?: ?,[^()\n]*)?\) ?values ?"
# Far coarser than the namings, which would outgrow the matcher's cache on a large log.
_STEM = words("pass pwd pswd secret token creds credential cookie authorization 密码")
_SHORT_STEM = words(
    r"""key pw sig signature auth otp cv[vc] session sess(?:ion)?[_-]?id sid jwt [cx]srf pat psk
    salt pepper assertion remember.me jaas.config user.info [?&]code auth.?code"""
)
_HINT = either(
    rf"(?:(?:{_STEM}|[a-z][_. -]?key|azure\.sas)[\w.-]*|{_SHORT_STEM})"
    r"""(?:[\\"'%&<>\]\r\n]|\[\w*\]|[ \t]*[=:：]|\([\\"'v]|,? *value|$| +\w+=[\\"'])""",
    rf"(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|auth|basic)s?"
    rf"{_AND_SO_ON}[ \t|(\[/>-]+(?:[en]?{QUOTE}|{OPAQUE_START}|{STRONG})",
    rf"{_CONNECTS}|{_CIPHERS}|temporary password|password-stdin|{_INSERT}",
    rf"(?:{_STEM}|key)s?(?: (?:not )?like | in ?\(| ?(?:!=|<>) ?){QUOTE}",
    rf"""(?:^|[ "'\[])-[\w.-]*(?:{_STEM}|key|pw)[\w.-]*[ \t,]""",
    r"requirepass|masterauth|rootpw|bindpw|identified [abw]|machine \w|set password|setuser ",
    r"authentication_string|_command +\||(?:setex|setnx|getset|[\"']set\\*[\"'])[ \\\"']",
    r"--user[ =]|(?-i:AUTH )|\\u(?:5bc6|ff1a)",
    either(*_FLAGS) + r"""(?: |[\\"']+,)""",
)

_COMMANDS = (
    rf"\b{command}{QUOTE}?[, ](?:[^\n|;&]*?[ ,])??{QUOTE}?{flag}"
    for command, flag in _FLAGS.items()
)
# In an object of nothing but secrets, the members' names do not matter.
_ALL_MEMBERS = Span(
    rf"(?:secrets|passwords|tokens|api_?keys){ASSIGNED}\{{ ?{QUOTE}{_MEMBER}{QUOTE}: ?{QUOTE}",
    rf"{_MEMBER}(?:{QUOTE}[,:] ?{QUOTE}{_MEMBER})*",
    rf"{QUOTE} ?\}}",
)
# Which of a row's values is the secret takes counting, so all of them go.
_IN_A_LINE = r'(?:[^"\\\n]|\\+[^n\\\n])'
_STRING = r"""'(?:[^'"\\\n]|\\+[^\\\n])*'"""
_UNQUOTED = r"""(?:[^'"\\)\n]|\)+,)"""
_ROW = (
    Span(rf"{_INSERT}\(", rf"(?:{_UNQUOTED}*{_STRING})+{_UNQUOTED}*", r"\)"),
    Span(rf"{_INSERT}{_IN_A_LINE}*\]{_BREAK}\[parameters: ", f"{_IN_A_LINE}+", r"\]"),
)
_IN_SQL = (
    Span(rf"{PASSWORD} ?= ?''", r"[^\s'][^'\n]*", "''"),  # within a string, where quotes double
    Span(rf"{_IDENTIFIED} {_STRING} replace '", r"[^'\n]+", "'"),
)
# A command that fetches a secret is none, unless it has the secret in it.
_ECHOED = Span(
    rf"{SECRET}[_.-]?command(?:{ASSIGNED}| +\| ){QUOTE}?",
    rf"""[a-z/]*(?:echo|printf)[ _](?:-n[ _])?{QUOTE}{{0,2}}[^"'\\\n|]+""",
)
_MARKING = (
    hide(_ALL_MEMBERS, _ECHOED, *_ROW, *_IN_SQL),
    mark_after(*_NAMINGS),
    mark((either(*_COMMANDS), ""), *_NAMINGS_BEFORE),
    mark((_DOUBTFUL_NAMING, f"{QUOTE}?{OPAQUE}")),
)
# The value may be past a scheme or PHP's type, or on the next line as YAML has it.
_BEFORE_A_VALUE = rf"\[?{_SCHEME} +|string\([0-9]+\) |{BLOCK} *{_BREAK} +"
_MOVING = Step(
    rf"{MARK}+(?:({_BEFORE_A_VALUE}){MARK}*|({_BREAK} +)({QUOTE}?{OPAQUE}))?",
    f"${{1}}${{2}}{MARK}${{3}}",
)


def _at_mark(opening: str, secret: str, after: str = "") -> Span:
    return Span(MARK + opening, secret, after)


def _in_quotes(slashes: int) -> Span:
    """A string whose quotes are escaped with so many backslashes. Those inside it have more."""
    slash = rf"\\{{{2 * slashes + 2}}}"
    quote = rf'\\{{{slashes + 1},{2 * slashes + 1}}}"'
    return _at_mark(rf'[bu]?\\{{{slashes}}}"', rf'(?:[^"\\\n]|{slash}|{quote}|\\+[^"\\\n])+')


_BARE_END = either(
    rf"[,;&] ?[\w.-]+(?: \w+|(?:{OPENS}\w*{CLOSES})+)?=",
    rf"[,;&)\]}}]*(?:\s|$|{QUOTE}(?:[^a-z0-9]|$)|\\+[nrt]|</)",
)
_PHRASE_END = either(
    rf" (?:{harmless.OPENER}|{harmless.OUTCOME})\b",
    r" [\w.-]+[=:]| \w+[./(-]\w| [0-9]+(?:m?s)?\b| [^\w]| $|[,;&](?:\s|$)",
    rf"[,;&)\]}}]*(?:\n|$|{QUOTE}(?:[^a-z0-9]|$)|\\+[nrt]|</)",
    rf"[,;&][\w. -]+(?:{OPENS}\w*{CLOSES})*=",
)
_WORDS = rf"{_ITEM}(?: {_ITEM})*"
_QUOTED = (
    Span(rf"{BLOCK} *{_BREAK} +{MARK}", rf"{_WORDS}(?:{_BREAK} +{_WORDS})*", _LINE_ENDS),
    Span(
        rf"(?:<value>|<string>|{_ELEMENT}){MARK}{GAP}*(?:<!\[CDATA\[)?",
        "[^<]+?",
        rf"(?:\]\]>|{GAP})*<",
    ),
    _at_mark(rf"[\[(]{GAP}*b?{QUOTE}", rf"{_MEMBER}(?:{QUOTE} ?,{GAP}*b?{QUOTE}{_MEMBER})*", QUOTE),
    _at_mark(CODED_QUOTE, r'[^\s"&\\,}][^\n"]*?', f'{CODED_QUOTE}|\\\\*"|(?m:$)'),
    Span(rf"%(?:25)?3[ad](?:%20|\+)?{MARK}", r"(?:[\w.~+-]|%(?:2[^267]|[^2].))+"),
    *map(_in_quotes, (0, 1, 3, 7)),
    _at_mark(r"\\+'", r"""(?:[^"'\\\n]|\\+[^"'\\\n])+"""),
    _at_mark("[bune]?'", r"(?:[^'\\\n]|''|\\.)+"),
    _at_mark("`", r"[^`\n]+"),
    _at_mark(f"{_BREAK} *- ", rf"{_ITEM}(?:{_BREAK} *- {_ITEM})*"),
    _at_mark(r"[\[{]", rf'[^\[\]{{}}\n"{MARK}]+', r"""[\]}](?:[\s,;)\]}\\"']|$)"""),
    Span(f"cookie{ASSIGNED}{MARK}", r"""(?:[^\s"'\\]+; )*[^\s"'\\]+"""),
)
# A passphrase has spaces. It shows by starting with a word, or by going on to what is none.
_PHRASE = rf"{PASSWORD}\w*{ASSIGNED}{MARK}"
_PHRASES = (
    Span(_PHRASE, rf"[a-z]+(?: [^\s{MARK}]+?)*?", _PHRASE_END),
    Span(_PHRASE, rf'[^\s"{MARK}]+(?: [a-z]+){{0,2}} {OPAQUE}\w*', _BARE_END),
)
_HIDING = (
    Step(rf'(\\*")(\s*:\s*){MARK}-?[0-9][0-9.]*', f"${{1}}${{2}}${{1}}{MASK}${{1}}"),
    hide(*_QUOTED),
    unmark(
        ("", rf"[\[(]?{GAP}*[bune]?(?:{QUOTE}|{CODED_QUOTE})|{GAP}|(?:<!\[CDATA)?[\[{{`]?\*{{3}}")
    ),
    hide(*_PHRASES),
    hide(Span(MARK, r"\S+?", _BARE_END)),
)

RULE = Rule(
    _HINT, _MARKING, (harmless.BY_NAME, _MOVING, harmless.BY_VALUE, harmless.BY_SIGNATURE, *_HIDING)
)
