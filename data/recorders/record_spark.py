"""Record the spark-regression sample. Needs a JDK (17 or later), git and `pip install pyspark`."""

import shutil
from pathlib import Path

import pyspark
from studio import HERE, JFR_SAMPLES, PRECISE_FRAMES, compress, publish, run, scratch

GIT = ["git", "-c", "user.name=recorder", "-c", "user.email=recorder"]
OPENED = ["java.lang", "java.lang.invoke", "java.nio", "java.util", "sun.nio.ch"]


def commit(repository: Path, patch: Path) -> None:
    run(*GIT, "apply", patch, cwd=repository)
    run(*GIT, "commit", "-qam", " ".join(patch.stem.split("-")[1:]), cwd=repository)


def record(work: Path, phase: str) -> None:
    """Build the job as the repository now has it, and run it twice."""
    jars = f"{work}/jars/*"
    run("javac", "-proc:none", "-cp", jars, "-d", work / "classes", *work.rglob("src/**/*.java"))
    settings = {
        "master": "local[2]",
        "driver.host": "localhost",
        "driver.bindAddress": "127.0.0.1",
        "ui.enabled": "false",
        "eventLog.enabled": "true",
        "eventLog.dir": "current",
    }
    for name in (phase, f"{phase}-2"):
        (work / "current").mkdir()
        with (work / "current/driver.log").open("w") as log:
            run(
                "java",
                *PRECISE_FRAMES,
                "-XX:FlightRecorderOptions:stackdepth=256",
                f"-XX:StartFlightRecording:{JFR_SAMPLES},filename=current/cpu.jfr",
                *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
                *(f"-Dspark.{key}={value}" for key, value in settings.items()),
                *("-cp", f"classes:{jars}", "com.example.billing.BillingJob"),
                env={"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"},
                cwd=work,
                stderr=log,
            )
        for checksum in work.glob("current/*/.*.crc"):
            checksum.unlink()
        compress(work / "current/driver.log")
        compress(work / "current/cpu.jfr")
        (work / "current").rename(work / "out" / name)


def main() -> None:
    *release, fix = sorted((HERE / "spark/commits").iterdir())
    with scratch() as work:
        repository = work / "billing"
        shutil.copytree(HERE / "spark/src", repository / "src")
        shutil.copytree(Path(pyspark.__file__).parent / "jars", work / "jars")
        (work / "out").mkdir()
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"], ["tag", "v1"]):
            run(*GIT, *step, cwd=repository)
        record(work, "baseline")
        for patch in release:
            commit(repository, patch)
        record(work, "incident")
        changes = run(*GIT, "log", "-p", "v1..HEAD", cwd=repository)
        (work / "out/incident/changes.txt").write_text(changes)
        commit(repository, fix)
        record(work, "fixed")
        publish(work / "out", "spark-regression")


if __name__ == "__main__":
    main()
