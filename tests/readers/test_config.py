"""Configuration gives stable keys, keeps its secrets, and nothing else is taken for it."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from tests.readers.examples.config import NGINX

HAPROXY = """\
global
    maxconn 1000
defaults
    timeout connect 2s
    stats auth admin:hunter
userlist staff
    user ops insecure-password hunter
backend ledger
    option httplog
    server api-1 10.0.0.7:8081 check  # the old rack
"""
APACHE = """\
ServerName shop.example.com
<VirtualHost *:80>
    ProxyPass /api http://app:8000 \\
        timeout=5
    SetEnv DB_PASSWORD hunter
</VirtualHost>
KeepAlive On
"""
TOMCAT = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- The <Connector> is tuned. -->
<Server port="-1"><Service name="Catalina">
  <Connector port="8080"
             maxThreads="12" keystorePass="hunter&amp;"/>
  <property><name>db.password</name>
    <value>hunter</value></property>
</Service></Server>
"""
YAML = """\
base: &base {pool: 5, timeout: 2}
db:
  <<: *base
  pool: 20
  password: |
    hunter one
    hunter two
  hosts: [a, b]
secrets:
  mail: hunter
jobs:
  - {name: mail, every: 5m}
  - {name: sweep, every: 1h}
"""
TOML = '''\
[db]
pool = 20
token = """
hunter
"""
[[route]]
name = "a"
on = true
[[route]]
name = "b"
on = false
'''
# By its name: the text, and some of its keys with their values and lines.
FILES = {
    "a": (NGINX, {"http.server.location /api.proxy_pass": ("http://app", 8)}),
    "b": (NGINX, {"http.upstream app.server 10.0.0.7:8000": ("max_fails=2", 4)}),
    "c": (HAPROXY, {"backend ledger.server api-1": ("10.0.0.7:8081 check", 10)}),
    "d": (APACHE, {"VirtualHost *:80.ProxyPass /api": ("http://app:8000 timeout=5", 3)}),
    "e": (TOMCAT, {"Server.Service.Connector.maxThreads": ("12", 5)}),
    "f": (
        "maxmemory 2gb\nsave 900 1\nsave 60 100\nrequirepass hunter\nuser shop on >hunter ~*\n",
        {"save": ("900 1, 60 100", 2), "maxmemory": ("2gb", 1)},
    ),
    ".env": (
        "export POOL=5\nDSN='shop:hunter@tcp(db:3306)/shop'\nAPI_TOKEN=\"a\nhunter==\n\"\nTZ=UTC\n",
        {"POOL": ("5", 1), "DSN": ("shop:***@tcp(db:3306)/shop", 2), "TZ": ("UTC", 6)},
    ),
    "h": (
        "[Unit]\nAfter=db\n[Service]\nExecStart=/bin/app \\\n  -w 4\nEnvironment=DB_PASS=hunter\n",
        {"Service.ExecStart": ("/bin/app -w 4", 4)},
    ),
    "my.cnf": (
        "[mysqld]\nskip-name-resolve\nmax_connections = 50 # was 500\n[client]\npassword hunter\n",
        {"mysqld.max_connections": ("50", 3), "mysqld.skip-name-resolve": ("", 2)},
    ),
    "postgresql.conf": (
        "work_mem = 4MB\t# each\nlog_line_prefix = '%m # '\nprimary_conninfo = 'password=hunter'\n",
        {"work_mem": ("4MB", 1), "log_line_prefix": ("%m # ", 2)},
    ),
    "app.properties": ("db.pool: 5\ndb.password=two hunter\n", {"db.pool": ("5", 1)}),
    "app.yml": (
        YAML,
        {
            "db.pool": ("20", 4),
            "db.timeout": ("2", 1),
            "db.hosts": ("a, b", 8),
            "jobs sweep.every": ("1h", 13),
        },
    ),
    "mongod.conf": ("net:\n  port: 27017\n", {"net.port": ("27017", 2)}),
    "app.toml": (TOML, {"db.pool": ("20", 2), "route b.on": ("false", 11)}),
    "appsettings.json": (
        '{\n\t// tuned\n\t"Db": {"Pool":5,\n\t"Password": "\\"hunter"}\n}\n',
        {"Db.Pool": ("5", 3)},
    ),
    "gunicorn.conf.py": (
        "import os\nworkers = 2 * os.cpu_count()\nSECRET_KEY = os.getenv('K', 'hunter')\n1 / 0\n",
        {"workers": ("2 * os.cpu_count()", 2)},
    ),
    "Caddyfile": (
        "shop.example.com {\n  reverse_proxy app:8000\n}\n",
        {"shop.example.com.reverse_proxy": ("app:8000", 2)},
    ),
}
every_shape = pytest.mark.parametrize("name", FILES)


def settings(path):
    return {row.key: (row.value, row.line) for row in pm.read_config(path).itertuples()}


def values(path):
    return {key: value for key, (value, _) in settings(path).items()}


@every_shape
def test_each_value_has_a_dotted_key_and_its_line(name, write):
    text, expected = FILES[name]
    assert expected.items() <= settings(write(text, name)).items()


@every_shape
def test_a_paste_under_a_prompt_reads_the_same(name, write):
    text = FILES[name][0]
    pasted = f"Wed Mar  4 09:15:07 UTC 2026\nops@web-1:~$ cat it\n{text}ops@web-1:~$\n"
    assert values(write(textwrap.indent(pasted, "    "), name)) == values(write(text, name))


@every_shape
def test_no_row_or_quote_holds_a_secret(name, write):
    text = FILES[name][0]
    evidence = pm.load(write(text, name))
    quotes = [evidence.quote(name, line + 1) for line in range(text.count("\n"))]
    assert len(evidence.config) and "hunter" not in evidence.config.to_csv() + "".join(quotes)


@given(name=st.sampled_from(list(FILES)), data=st.data())
def test_a_cut_file_gives_rows_or_our_own_error(name, data, write):
    text = FILES[name][0]
    try:
        table = pm.read_config(write(text[: data.draw(st.integers(0, len(text)))], name))
    except pm.InputError as error:
        assert "not a configuration" in str(error) or "empty" in str(error)
    else:
        assert "hunter" not in table.to_csv() or name == ".env"  # half a DSN has no shape


def test_a_quote_loses_the_secret_and_no_word_that_is_spelt_like_it(write):
    evidence = pm.load(write("[db]\nuser shop\npassword shop\nport = 5\n", "db.ini"))
    assert evidence.quote("db.ini", 2, 2) == "user shop\npassword ***"


def test_the_environment_of_a_process_is_split_at_its_nuls(write):
    evidence = pm.load(write(b"HOME=/srv\0DB_PASSWORD=a hunter\0POOL=5\0", "environ"))
    assert list(evidence.config["value"]) == ["/srv", "***", "5"]
    assert "hunter" not in evidence.quote("environ", 1)


def test_an_inserted_block_changes_no_other_key(write):
    def sites(*names):
        blocks = (f"server {{ server_name {name}; access_log off; }}\n" for name in names)
        return values(write("".join(blocks), "sites.conf")).items()

    assert sites("a", "b") < sites("c", "b", "a")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("server.xml", '<!DOCTYPE s [<!ENTITY a "x">]>\n<Server port="&a;"/>'),
        (
            "app.yml",
            "b: {c: 1}\na0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        ),
        ("app.yml", "a: 1\nb: 2\nc: " + "[" * 100_000),
        ("app.yml", "a: {b: 1}\nc: &c {d: 1}\n" + "e: &c {<<: *c}\n" * 999),
        ("nginx.conf", "a b;\n" + "http {\n" * 10_000),
    ],
    ids=["entities", "aliases", "lists", "merges", "blocks"],
)
def test_what_would_expand_without_bound_is_not_expanded(name, text, write):
    evidence = pm.load(write(text, name))
    assert "read as far as line" in evidence.files["notes"][0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("out", "".join(f"{name}=1\n" for name in "ABCDEFGHIJKL") + "sh: app: not found\n"),
        ("env.txt", "A=1\nB=2\nC=3\nTraceback (most recent call last):\n"),
        ("journal", "PRIORITY=6\nMESSAGE=Started it\nUNIT=a\nPID=1\nUID=0\n\n" * 2),
        ("config-server.txt", "starting up\nlistening on port 80\nready\n"),
        ("config-server.log", "pool=5\ntimeout=2\n"),
        ("app.conf", "cat: app.conf: No such file or directory\n"),
        ("unit", "MainPID=0\nActiveState=failed\nResult=oom-kill\n"),
        ("counters", "total.num.queries=5\ntotal.num.hits=3\ntotal.num.misses=2\n"),
        ("status.yaml", "workers: 4\nbusy: 4\n"),
        ("users.yaml", "- name: a\n  age: 1\n- name: b\n  age: 2\n"),
        ("users.json", json.dumps({"users": [{"name": "a"}], "total": 1})),
        ("config.json", '{"level": "info", "msg": "a"}\n{"level": "info", "msg": "b"}\n'),
        ("tests.xml", '<?xml version="1.0"?>\n<testsuite name="a" failures="1"></testsuite>\n'),
        ("app.py", "workers = 4\nbind = ':80'\n"),
        ("config.go", "package config\nvar Pool = 5\n"),
        ("run", "#!/bin/sh\nA=1\nB=2\nC=3\n"),
        ("plan", "We should raise these.\nmaxmemory 2gb\nmaxclients 100\nDoes anyone mind?\n"),
    ],
)
def test_other_files_are_not_taken_for_configuration(name, text, write):
    with pytest.raises(pm.InputError, match="not a configuration"):
        pm.read_config(write(text, name))
