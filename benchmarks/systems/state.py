"""Record the state of servers as well as their logs, as the engineer on call would."""

import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.systems.harness import LOGS, Traffic

STATE = Path("/srv/state")


class Watch(Traffic):
    """Longer traffic, with the stack's `capture.sh` run late in the baseline and the incident."""

    SECONDS = 64

    def lead_in(self, *harmless):
        self.until(14)
        if self.site.baseline:
            self.capture("baseline")
            self.site.keep("baseline")
        self.add(2)
        self.until(20)
        self.site.random.choice(harmless)()
        self.until(self.site.random.uniform(30, 34))

    def finish(self):
        self.until(self.SECONDS - 8)
        self.capture("incident" if self.site.baseline else "")
        super().finish()

    def capture(self, phase):
        """The script runs as root, in a folder that has one for each service and for the host."""
        for name in ("host", *(folder.name for folder in LOGS.iterdir())):
            (STATE / name).mkdir(parents=True)
        script = ["sh", "-eu", self.site.root / "capture.sh"]
        subprocess.run(script, cwd=STATE, env={"PATH": "/usr/sbin:/usr/bin"}, check=True)
        for file in STATE.glob("*/*"):
            name = f"{file.parent.name}{'-' if self.site.flat else '/'}{file.name}"
            copy = self.site.evidence / phase / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        shutil.rmtree(STATE)


def start_postgres(site, settings):
    """Start PostgreSQL with statement statistics, and load the stack's schema."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    site.run(f"{tools}/initdb -N -E UTF8 -U postgres --auth trust db")
    site.edit("db/pg_hba.conf", "127.0.0.1/32", "127.0.0.0/8")
    with open(site.root / "db/postgresql.conf", "a") as file:
        print("shared_preload_libraries = pg_stat_statements", *settings, sep="\n", file=file)
    site.start("postgres", f"{tools}/postgres -D db -h postgres -k {site.root}", 5432)
    time.sleep(1)
    site.run("psql -h postgres -U postgres -v ON_ERROR_STOP=1 -f schema.sql")
    site.run("psql -h postgres -U postgres -c CHECKPOINT")
    (LOGS / "postgres/postgres.log").write_text("")  # loading the schema is no part of the story
