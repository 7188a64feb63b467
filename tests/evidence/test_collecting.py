"""Every file ends up in the inventory, read or with a reason."""

import gzip
import io
import os
import shutil
import tarfile
import zipfile

import pandas as pd
import pytest

import postmortem as pm
from postmortem.readers import limits
from tests import writing

LOG = writing.log(writing.traffic(10))
OTHER = LOG.replace("GET", "PUT")
EVENTS = LOG.count("\n")


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(*members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content.encode()))
    return out.getvalue()


def rows(path, **options):
    files = pm.load(path, **options).files
    assert (files["kind"].notna() | files["problem"].notna()).all()
    return dict(zip(files["file"], files["rows"], strict=True))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_like_its_folder(kind, folder, tmp_path):
    path = folder(
        {
            "incident-4711/baseline/a.log": LOG,
            "incident-4711/a.log": LOG,
            "incident-4711/incident.toml": 'title = "T"',
        }
    )
    evidence = pm.load(shutil.make_archive(tmp_path / "packed", kind, path))
    assert (evidence.title, evidence.runs) == ("T", ["baseline", "incident"])
    pd.testing.assert_frame_equal(evidence.logs, pm.load(path / "incident-4711").logs)


def test_an_archive_beside_a_folder_of_its_name_replaces_nothing(folder):
    path = folder({"logs/a.log": LOG, "logs.zip": zipped({"a.log": OTHER})})
    assert rows(path) == {"logs/a.log": EVENTS, "logs/a.log~2": EVENTS, "logs.zip": 0}


def test_an_archive_in_an_archive_is_opened(write):
    inner = zipped({"db.tar": tarred(("a.log", OTHER))})
    found = rows(write(zipped({"web/a.log": LOG, "more.zip": inner}), "all.zip"))
    assert (found["web/a.log"], found["more/db/a.log"]) == (EVENTS, EVENTS)


def test_archives_nested_past_the_limit_are_refused_by_name(folder):
    packed = zipped({"a.log": OTHER})
    for _ in range(limits.ARCHIVE_DEPTH):
        packed = zipped({"in.zip": packed})
    unread = pm.load(folder({"a.log": LOG, "in.zip": packed})).unread
    assert ["is the limit" in because for because in unread.values()] == [True]


def test_archives_share_the_limit_on_members(folder, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 3)
    two = zipped({"a.log": LOG, "b.log": OTHER})
    assert "more than 3 members" in pm.load(folder({"x.zip": two, "y.zip": two})).unread["y.zip"]


def test_members_with_one_name_are_both_read_as_one_log(write):
    evidence = pm.load(write(tarred(("web.log", LOG), ("web.log", OTHER)), "all.tar"))
    assert (len(evidence.logs), list(evidence.services.index)) == (2 * EVENTS, ["web"])


def test_a_zipped_rotation_belongs_to_its_log(folder):
    path = folder({"web/a.log": LOG, "web/a.log.1.zip": zipped({"a.log.1": OTHER})})
    assert pm.load(path).logs.groupby("service").size().to_dict() == {"web": 2 * EVENTS}


def test_a_damaged_member_costs_no_other(write):
    packed = zipped({"a.log": LOG, "b.log": OTHER}).replace(b"GET", b"BAD", 1)
    evidence = pm.load(write(packed, "all.zip"))
    assert "cannot be unpacked" in evidence.unread["a.log"] and len(evidence.logs) == EVENTS


def test_a_member_cannot_leave_the_scratch_folder(write, tmp_path):
    evidence = pm.load(write(zipped({f"{'../' * 12}{tmp_path}/escaped": LOG}), "a.zip"))
    assert len(evidence.logs) == EVENTS and not (tmp_path / "escaped").exists()


def test_linked_folders_are_read_and_all_else_is_listed(folder, write):
    path = folder({"a.log": LOG, ".pm2/b.log": LOG, "incident.toml": ""})
    (path / "db").symlink_to(write(OTHER, "elsewhere/a.log").parent)
    (path / "up").symlink_to("..")
    (path / "gone").symlink_to("nothing")
    os.mkfifo(path / "pipe")
    listed = dict.fromkeys([".pm2", "gone", "incident.toml", "pipe", "up"], 0)
    assert rows(path) == {"a.log": EVENTS, "db/a.log": EVENTS, **listed}


def test_names_are_masked_and_stay_distinct(folder):
    path = folder({"ACC-1/a.log": LOG, "ACC-2/a.log": OTHER})
    assert list(rows(path, mask=[r"ACC-\d"])) == ["***/a.log", "***~2/a.log"]
    assert list(rows(path, mask=False)) == ["ACC-1/a.log", "ACC-2/a.log"]


def test_an_archive_beside_other_files_keeps_its_phases_and_its_settings(folder):
    packed = zipped({"baseline/a.log": LOG, "incident/a.log": LOG, "incident.toml": 'title = "T"'})
    evidence = pm.load(folder({"incident-7.zip": packed, "core": b"\0\1\2"}))
    assert (evidence.runs, evidence.title) == (["baseline", "incident"], "T")


def test_the_one_folder_in_a_hosts_archive_names_its_service(folder):
    packed = {"node-1.zip": zipped({"pay/a.log": LOG}), "node-2.zip": zipped({"shop/a.log": OTHER})}
    assert list(pm.load(folder(packed)).services.index) == ["pay", "shop"]


def test_a_zip_that_was_compressed_again_is_opened(folder):
    path = folder({"a.log": LOG, "db.zip.gz": gzip.compress(zipped({"a.log": OTHER}))})
    assert rows(path) == {"a.log": EVENTS, "db/a.log": EVENTS, "db.zip.gz": 0}


def test_a_repeated_run_is_one_at_any_depth(folder):
    files = {"x/incident-7/baseline-2/a.log": LOG, "y/fixed-a/b": OTHER}
    assert list(pm.load(folder(files)).files["run"]) == ["baseline-2", "incident"]
