"""What people decide in `incident.toml` has the last word, everywhere."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import postmortem as pm
from postmortem import cli, views
from postmortem.evidence.settings import edits
from postmortem.views.widgets import saving
from postmortem.views.widgets.desk.form import Clerk
from postmortem.views.widgets.desk.notes import notes_tab
from tests import writing

LOG = writing.log(
    [
        *writing.traffic(),
        *writing.failures(30, 60, "No price for the item"),
        *writing.failures(35, 60, "java.io.IOException: No space left on device"),
    ]
)
TIMELINE = """
[[timeline]]
time = 2026-03-04T09:20:30Z
what = "Freed the disk"
marks = "Mitigated"
[[timeline]]
time = 2026-03-04T18:16:00+09:00
what = "Paged"
marks = "detected"
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def case(folder):
    return pm.load(folder({"web/app.log": LOG}))


@pytest.fixture
def decide(case):
    def decide(text):
        (case.path / "incident.toml").write_text(text, "utf-8")
        return pm.diagnose(case)

    return decide


@pytest.fixture
def everywhere(case, capsys):
    """The terminal's words, and the summary's, from a diagnosis that was made before."""
    earlier = pm.diagnose(case)

    def everywhere(*parts):
        assert cli.run(["findings", str(case.path)]) == 0
        for text in (capsys.readouterr().out, str(views.summary(case, earlier))):
            assert not [part for part in parts if part not in text], text
        assert cli.run(["findings", str(case.path), "--json"]) == 0
        return pm.Diagnosis.from_json(capsys.readouterr().out) == pm.diagnose(case)

    return everywhere


def test_dismissing_the_cause_ranks_the_rest_anew(case, decide, everywhere):
    first = pm.diagnose(case).cause
    after = decide(f'[dismissed]\n"{first.id}" = "Only the scratch disk."')
    assert "No price" in after.cause.title and first.id not in {e.id for e in after.findings}
    assert first.check not in {each.check for each in after.ruled_out}
    assert everywhere("Dismissed", first.title, "Only the scratch disk. (analyst)", "No price")


def test_a_cause_of_ones_own_stands_beside_what_the_analysis_said(case, decide, everywhere):
    first = pm.diagnose(case).cause
    after = decide('cause = "Postgres: a backup filled the volume."\nseverity = "SEV-2"')
    assert [(each.title, each.analyst) for each in after.with_role("cause")] == [
        ("Postgres: a backup filled the volume", "written")
    ]
    assert everywhere("a backup filled", "by the analyst", f"Analysis said: {first.title}", "SEV-2")
    assert "confidence]" not in str(views.summary(case, after))


def test_a_finding_can_be_confirmed_or_chosen(case, decide, everywhere):
    before = pm.diagnose(case)
    confirmed = decide(f'cause = "{before.cause.id}"')
    assert confirmed.cause.analyst == "confirmed" and not confirmed.analyst.instead_of
    assert confirmed.cause.confidence == before.cause.confidence
    other = before.findings[-1]
    chosen = decide(f'cause = "{other.id}"')
    assert [each.id for each in chosen.with_role("cause")] == [other.id]
    assert everywhere("hosen by the analyst", f"Analysis said: {before.cause.title}")


def test_what_no_longer_matches_is_told_and_changes_nothing(case, decide, everywhere):
    before = pm.diagnose(case)
    after = decide(
        'cause = "deadlock:web:Gone"\n[dismissed]\n"change:web:v1.9" = "In the other region."\n'
        '[[pins]]\nfile = "web/app.log"\nline = 99999\nnote = "Cut off."\n'
        '[[pins]]\nfile = "../../etc/passwd"\nline = 1'
    )
    assert after.findings == before.findings and not after.analyst.pins
    assert everywhere("deadlock:web:Gone", "change:web:v1.9", "the other region", "Cut off.")


def test_a_persons_cause_is_not_found_again_in_the_fixed_run(folder):
    calm = writing.log(writing.traffic())
    files = {"incident/a.log": LOG, "fixed/a.log": calm, "incident.toml": 'cause = "A backup"'}
    case = pm.load(folder(files))
    assert pm.diagnose(case).cause.title == "A backup" and not pm.diagnose(case.fixed).cause


def test_the_timeline_has_peoples_entries_and_the_time_to_detect_and_mitigate(case, decide):
    text = str(views.timeline(case, decide(TIMELINE)))
    assert "Time to detect: 30 s, from 09:15:30" in text and "Time to mitigate: 5 min" in text
    assert text.index("Symptom") < text.index("Paged (analyst)") < text.index("Freed the disk")
    assert "Mitigated at 2026-03-04 09:20:30 UTC" in str(views.summary(case, pm.diagnose(case)))


def test_a_pin_quotes_its_line_even_without_the_phase_in_its_name(folder):
    pin = '[[pins]]\nfile = "web/app.log"\nline = 2\nnote = "Here."'
    files = {"incident/web/app.log": LOG, "baseline/web/app.log": "x" + LOG[:999]}
    text = views.chain(pm.diagnose(pm.load(folder(files | {"incident.toml": pin})))).markdown()
    assert "incident/web/app.log:2: Here." in text and LOG.splitlines()[1] in text


def test_notes_keep_their_shape(case, decide):
    found = decide(
        '[notes]\nlessons = ["Alert early.", "Rehearse."]\nwhat_went_well = """\nOne.\nTwo.\n\n'
        'Three."""\n[[notes.follow_ups]]\nwhat = "Add a quota"\nwho = {team = "dba", paged = true}'
        "\n"
        '[[actions]]\nwhat = "Rotate logs"\nowner = "web"\ndue = 2026-03-11'
    )
    text = views.actions(case, found).markdown()
    assert "| Rotate logs (analyst) |  | web | 2026-03-11 |" in text
    assert "## Lessons (analyst)\n\n- Alert early.\n- Rehearse." in text
    assert "One.  \nTwo.\n\nThree." in text
    assert "what: Add a quota; who: team: dba; paged: yes" in text


def test_peoples_words_are_masked_and_stay_text(case, decide):
    said = '"<img src=x> password=hunter2"'
    found = decide(
        f"cause = {said}\nowner = {said}\nseverity = {said}\n[dismissed]\n'a:b:c' = {said}\n"
        f"[[timeline]]\ntime = 2026-03-04T09:20:30Z\nwhat = {said}\n[[actions]]\nwhat = {said}\n"
        f"[[pins]]\nchart = '<img src=x>'\nnote = {said}\n[notes]\n{said} = {said}"
    )
    shown = [each(case, found) for each in (views.summary, views.timeline, views.actions)]
    html = "".join(each.html() for each in [*shown, views.chain(found)])
    assert html.count("&lt;img") >= 9 and "<img" not in html
    assert "hunter2" not in html + found.to_json()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[timeline]]\nwhat = 'x'", "has no time"),
        ("[[timeline]]\ntime = 'soon'\nwhat = 'x'", "'soon' is not a time"),
        ("[[timeline]]\ntime = 2026-03-04T09:20:30Z\nmarks = 'fixed'", "marks should be one of"),
        ("[[actions]]\nwhat = 'x'\nowen = 'y'", "did you mean 'owner'"),
        ("actions = ['x']", r"headed \[\[actions\]\]"),
        ("[[pins]]\nfile = 'a.log'", "neither a file and a line"),
        ("[dismissed]\nx = true", "should be text in quotes"),
    ],
)
def test_a_mistake_is_named(text, cause, decide):
    with pytest.raises(pm.InputError, match=f"incident.toml: .*{cause}"):
        decide(text)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_save_keeps_comments_and_touches_no_other_file(case, decide):
    decide(text := '# From the call\ntitle = "Outage"  # for now\n\n[notes]\nimpact = "Some."\n')
    before = files_in(case.path)
    changes = edits.put("cause", value="A backup"), edits.append("actions", {"what": "Add a quota"})
    assert saving.save(case, *changes) == f"Saved in {case.path / 'incident.toml'}."
    assert pm.diagnose(case).cause.title == "A backup" and case.review.actions
    saving.save(case, edits.put("cause", value=""), edits.remove("actions", 0))
    after = files_in(case.path)
    assert after.pop(case.path / "incident.toml").decode().split() == text.split()
    assert after.items() < before.items()


def test_what_could_not_be_read_back_is_not_saved(case):
    assert saving.save(case, edits.append("pins", {"note": "x"})).startswith("Not saved")
    assert not (case.path / "incident.toml").exists()


def packed(folder, into):
    return Path(shutil.make_archive(into, "gztar", folder))


def read_only(folder, into):
    copy = shutil.copytree(folder, into)
    copy.chmod(0o555)
    return copy


@pytest.mark.parametrize("closed", [packed, read_only])
def test_closed_evidence_has_its_file_beside_the_workbook(closed, case, decide, tmp_path, capsys):
    decide('title = "Outage"  # theirs\n')
    one, namesake = (closed(case.path, tmp_path / name / "x") for name in "ab")
    before = files_in(tmp_path / "a")
    said = saving.save(pm.load(one), edits.put("cause", value="A backup"))
    (beside,) = tmp_path.glob("*.incident.toml")
    assert str(beside) in said and "# theirs" in beside.read_text()
    assert files_in(tmp_path / "a") == before

    cli.run(["findings", str(one), "--json"])
    assert json.loads(capsys.readouterr().out)["findings"][0]["title"] == "A backup"
    assert not pm.load(namesake).review.cause
    saving.save(pm.load(namesake), edits.put("cause", value="Another"))
    assert tomllib.loads(beside.read_text())["cause"] == "A backup"


def test_a_sample_and_a_linked_file_are_never_written_to(case, write):
    (case.path / "incident.toml").symlink_to(target := write("", "elsewhere.txt"))
    for evidence in (pm.load(case.path), pm.load(pm.sample("slow-script"))):
        saving.save(evidence, edits.put("owner", value="dba"))
        assert evidence.store.path.parent == Path.cwd() and evidence.review.owner == "dba"
    assert not target.read_text()


def test_comments_stay_with_the_line_below_them(case, decide):
    text = (
        '[dismissed]\n"a:b:c" = "No."\n\n# The proxy is in Tokyo.\n[files."a"]\ntz = "+09:00"\n\n'
        '[[actions]]\nwhat = "One"\n\n# Agreed on the call.\n[[actions]]\nwhat = "Two"\n\n'
        '# Mine.\n[notes]\nlessons = """\n\n# Not a comment\n"""\n'
    )
    (case.path / "incident.toml").write_bytes(text.replace("\n", "\r\n").encode())
    saving.save(case, edits.put("dismissed", "a:b:c", value=""), edits.remove("actions", 0))
    saving.save(case, edits.append("actions", {"what": "Three"}), edits.put("cause", value="A"))
    saved = (case.path / "incident.toml").read_bytes().decode()
    assert [each.what for each in case.review.actions] == ["Two", "Three"]
    assert saved.count("\n") == saved.count("\r\n")
    for pair in ("Tokyo.\n[files", 'call.\n[[actions]]\nwhat = "Two"', "Mine.\n[notes]"):
        assert pair in saved.replace("\r", ""), saved


@pytest.mark.parametrize(
    "content", [b'views.e.f = 1\nowner = "me"\n', '# Störung\nowner = "me"\n'.encode("cp1252")]
)
def test_a_save_never_damages_what_is_there(content, case):
    (case.path / "incident.toml").write_bytes(content)
    said = saving.save(case, edits.put("views", "g", value={"a": 1}))
    assert case.review.owner == "me"
    assert said.startswith("Saved") or (case.path / "incident.toml").read_bytes() == content


def test_names_that_match_nothing_are_masked_too(case, decide):
    found = decide(
        'title = "password=hunter2"\ncause = "a:b:password=hunter2"\n'
        '[dismissed]\n"password=hunter2" = "x"\n[[pins]]\nfile = "password=hunter2"\nline = 1\n'
        '[[pins]]\nchart = "password=hunter2"\nhidden = ["password=hunter2"]'
    )
    assert len(found.analyst.unmatched) == 3
    assert "hunter2" not in found.to_json() + pm.load(case.path).title


def test_a_file_that_is_not_used_is_told_of_and_its_masks_hold(case, decide, tmp_path):
    archive = packed(case.path, tmp_path / "a/x")
    saving.save(pm.load(archive), edits.put("cause", value="A backup"))
    moved = pm.load(shutil.move(archive, tmp_path))
    assert not moved.review.cause and "does not name this evidence" in moved.remarks[0].text

    Path("evidence.incident.toml").write_text('evidence = "evidence"\nowner = "me"')
    decide('mask = ["No price"]')
    both = pm.load(case.path)
    assert both.review.owner == "me" and "stands in" in both.remarks[0].text
    assert not both.logs["message"].str.contains("No price").any()


def test_to_dismiss_a_fault_that_showed_no_harm_is_no_all_clear():
    script = pm.sample("slow-script") / "incident"
    cause = pm.diagnose(pm.load(script)).cause
    assert pm.diagnose(pm.load(script, dismissed={cause.id: "No."})).verdict != "healthy"


def test_the_summary_states_a_window(case):
    cut = pm.load(case.path, until="2026-03-04T09:15:20Z")
    assert (
        "from 2026-03-04 09:15:20 UTC are left out" in views.summary(cut, pm.diagnose(cut)).html()
    )


def test_a_pinned_line_that_has_moved_is_not_taken_for_another(case):
    saving.pin_line(case, "web/app.log", 3, "This one.")
    assert pm.diagnose(case).analyst.pins
    (case.path / "web/app.log").write_text(LOG.partition("\n")[2])
    assert pm.diagnose(pm.load(case.path)).analyst.unmatched[0].words == "This one."


def test_the_desk_does_not_write_over_notes_that_it_never_showed(case, decide):
    *_, lessons, buttons = notes_tab(Clerk(case)).children
    decide('[notes]\nlessons = ["One.", "Two."]')
    lessons.value = "Three."
    buttons.children[0].click()
    assert case.review.notes["lessons"] == ("One.", "Two.")
    buttons.children[0].click()
    assert case.review.notes["lessons"] == ("One.", "Two.", "Three.")


def test_a_password_of_the_settings_is_hidden_in_peoples_words(folder, write):
    notes = write('title = "Zq8vLm42xT leaked"\n[notes]\ntrigger = "Saw Zq8vLm42xT, ACME-1"')
    files = {"app.log": LOG, "app.properties": "db.user=shop\ndb.password=Zq8vLm42xT\n"}
    case = pm.load(folder(files | {"incident.toml": "mask = ['ACME-.']"}), config=notes)
    assert (case.title, case.review.notes["trigger"]) == ("*** leaked", ("Saw ***, ***",))


def test_the_desk_does_not_save_a_mask_over_the_words_that_it_hides(case, decide):
    decide(text := '[notes]\nlessons = "Ask ann@example.com"')
    *_, lessons, buttons = notes_tab(Clerk(case)).children
    lessons.value += " first."
    buttons.children[0].click()
    assert case.store.path.read_text() == text


def test_a_pin_outlives_a_new_mask(case):
    saving.pin_line(case, "web/app.log", 3, "This one.")
    assert pm.diagnose(pm.load(case.path, mask=["shop.Web"])).analyst.pins


def test_a_removed_entry_or_note_takes_nothing_else_along_and_leaves_nothing(case, decide):
    actions = "".join(f'# About {name}\n[[actions]]\nwhat = "{name}"\n\n' for name in "ABC")
    decide(f'{actions}[notes]\nfix = """\n# export KEY=abc\n"""\n')
    saving.save(case, edits.remove("actions", 1), edits.put("notes", "fix", value="Done."))
    saved = case.store.path.read_text()
    assert '# About C\n[[actions]]\nwhat = "C"' in saved and "KEY" not in saved
