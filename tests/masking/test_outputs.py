"""A secret in any field of any format reaches no table, message or report."""

import re

import pytest

import postmortem as pm
from postmortem import cli
from postmortem.errors import EvidenceWarning
from postmortem.tables import SUMMARY_OF, TABLES
from tests import writing
from tests.readers.test_contract import FILES

# Known by its name, by its shape, and by the team's own pattern.
SECRETS = ["password=Pl4nt3dX9y", "ghp_Pl4nt3dX9yPl4nt3dX9y", "TICKETPl4nt3dX9y"]
SETTINGS = "mask = ['TICKET\\w+']\n"
CONTROLS = "\x1b]0;\x07\x08\x9b\u202e\u2066"


def planted(text, copies=20):
    """Copies of the file, which between them have a secret in each word's and number's place."""
    fields = list(dict.fromkeys(re.findall(r"\w+", text)))
    for number in range(min(copies, len(fields))):
        chosen = "|".join(fields[number::copies])
        # A name and its value fit only where a field may hold any text.
        named = re.sub(rf"""(?<=[\s"'])(?:{chosen})(?=[\s"'])""", SECRETS[0], text)
        yield re.sub(rf"\b(?:{chosen})\b", SECRETS[1 + number % 2], text if number % 3 else named)


def binary_files(secret):
    place = (secret, secret)
    name = secret.encode()
    return [
        writing.pprof({("main", secret): 3}),
        writing.pstats({place: (1, {}), ("a.py", "f"): (2, {place: (4, 2)})}),
        # A name's record states its length before its id.
        writing.hprof([[]]).replace(
            b"\0\0\0\x0a" + (0x1000).to_bytes(8) + b"N0",
            (8 + len(name)).to_bytes(4) + (0x1000).to_bytes(8) + name,
        ),
    ]


def leaks(text):
    return re.findall(".{0,60}Pl4nt3d.{0,20}", text)


def all_tables(evidence):
    names = [*TABLES, *SUMMARY_OF, "files", "services", "calls"]
    return "".join(getattr(evidence, name).to_csv() for name in names)


@pytest.mark.parametrize("kind", [kind for kind in FILES if isinstance(FILES[kind][1], str)])
def test_no_table_of_a_text_format_holds_a_secret(kind, folder):
    text = FILES[kind][1]
    files = {f"{number}/file": each for number, each in enumerate([text, *planted(text)])}
    assert leaks(all_tables(pm.load(folder(files | {"incident.toml": SETTINGS})))) == []


def test_no_table_of_a_binary_format_holds_a_secret(folder):
    contents = [content for secret in SECRETS for content in binary_files(secret)]
    contents.append(FILES["JFR recording"][1].replace(b"ProducerRegistry", b"token=Pl4nt3dX9y"))
    path = folder({f"{n}/file": each for n, each in enumerate(contents)})
    evidence = pm.load(path, mask=["TICKET\\w+"])
    assert not evidence.unread and leaks(all_tables(evidence)) == []


def incident(folder, copy):
    """Failures that quote every secret, beside a planted file of each format."""
    said = " ".join([*SECRETS, CONTROLS])
    failures = writing.failures(30, 60, f"No price for {said}\n\tat a.B.c({said})")
    frames = {f"main;{secret}{CONTROLS}": 50 for secret in SECRETS}
    files = {
        "shop/shop.log": writing.log([*writing.traffic(), *failures]),
        "shop/cpu.folded": writing.folded(frames),
        "shop/threads.txt": writing.dump(writing.thread(said, "RUNNABLE", "a.B.c")),
        "shop/stderr.txt": f"Starting\nValueError: {said}\n",
        "incident.toml": f'{SETTINGS}[notes]\nimpact = "{" ".join(SECRETS)}"\npassword = "Pl4nt3d"',
    }
    for kind, (_, text) in FILES.items():
        if isinstance(text, str):
            files[f"{kind}/file"] = list(planted(text))[-copy]
    return folder(writing.under(SECRETS[0], files)) / SECRETS[0]


@pytest.mark.parametrize(
    ("words", "copy"),
    [("findings", 1), ("findings --json", 2), ("report -o out.html", 2), ("report -o out.md", 1)],
)
def test_no_output_holds_a_secret_or_a_control_character(
    words, copy, folder, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert cli.run([*words.split(), str(incident(folder, copy))]) == 0
    shown = "".join([*capsys.readouterr(), *(p.read_text("utf-8") for p in tmp_path.glob("out.*"))])
    assert "No price for" in shown and leaks(shown) == []
    assert not set(re.sub("(?s)<script>.*?</script>", "", shown)) & set(CONTROLS) - set("]0;")


def test_a_warning_that_quotes_the_file_is_masked(write):
    _, answer = FILES["Prometheus answer"]
    damaged = answer.replace('"0"', '"x"').replace("shop", SECRETS[0])
    with pytest.warns(EvidenceWarning, match="not a number") as said:
        pm.read_metrics(write(damaged))
    assert leaks("".join(str(each.message) for each in said)) == []


def test_a_mistake_in_the_settings_is_told_without_its_secret(folder):
    with pytest.raises(pm.InputError, match=r"year should be a number, not 'password=\*\*\*'"):
        pm.load(folder({"incident.toml": f'year = "{SECRETS[0]}"', "a.log": writing.chatter()}))


def test_spark_settings_lose_their_secrets_and_keep_the_rest(write):
    hidden = {
        "spark.hadoop.fs.azure.account.key.lake.dfs.core.windows.net": "Pl4nt3d",
        "spark.executorEnv.VAULT_TOKEN": "two Pl4nt3d words",
        "spark.kafka.sasl.jaas.config": 'Plain required user="a" pass="Pl4nt3d";',
        "spark.driver.extraJavaOptions": "-Xss4m -Ddb.password.prod=Pl4nt3d",
    }
    kept = {
        "spark.authenticate.secretBitLength": "256",
        "spark.security.credentials.hive.enabled": "false",
        "spark.hadoop.fs.s3a.aws.credentials.provider": "com.shop.Chain",
    }
    table = pm.read_spark_settings(write(writing.spark_log([], hidden | kept)))
    values = dict(zip(table["key"], table["value"], strict=True))
    assert leaks(table.to_csv()) == [] and kept.items() <= values.items()
    assert values["spark.driver.extraJavaOptions"].startswith("-Xss4m")


def test_a_column_of_secrets_names_no_series_and_keeps_them_apart(write):
    keys = ["Pl4nt3dX9y", "Pl4nt3dX9yZ8"]
    rows = (f"2026-03-04T09:{n:02}:00Z,errors,{key},{n}\n" for n in range(9) for key in keys)
    evidence = pm.load(write("time,metric,api_key,value\n" + "".join(rows), "m.csv"))
    assert list(evidence.metrics["metric"].unique()) == ["errors ***~1", "errors ***~2"]
    assert evidence.quote("m.csv", 3) == "2026-03-04T09:00:00Z,errors,***~2,0"
