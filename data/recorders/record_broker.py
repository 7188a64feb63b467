"""Record the broker-timeouts sample. Needs a JDK (17 or later), top and ss."""

import subprocess
import sys
import time
from pathlib import Path

from studio import (
    HERE,
    JFR_SAMPLES,
    PRECISE_FRAMES,
    compress,
    free_port,
    publish,
    run,
    running,
    scratch,
)

# Abandoned groups added at each step. Seconds stand in for the weeks that the real map took.
AGEING = {
    "baseline": [0, 0, 0],
    "incident": [470_000, 450_000, 450_000],
    "fixed": [0, 0, 0],
    "fixed-2": [0, 0, 0],
}
GROUPS_AT_HEAP_DUMP = 30_000
CLIENT_SECONDS = 55


def age(broker: subprocess.Popen[str], groups: int) -> None:
    assert broker.stdin and broker.stdout
    print(groups, file=broker.stdin, flush=True)
    broker.stdout.readline()


def capture(pid: int, port: int, folder: Path) -> None:
    run("jcmd", pid, "JFR.start", "name=cpu", *JFR_SAMPLES.split(","))
    for number in (1, 2, 3):
        time.sleep(3)
        (folder / f"jstack-{number}.txt").write_text(run("jstack", "-l", pid))
    threads = run("top", "-b", "-H", "-n", 3, "-d", 2, "-w", 120, "-p", pid)
    (folder / "top.txt").write_text(threads)
    (folder / "ss.txt").write_text(run("ss", "-tan", f"sport = :{port}"))
    run("jcmd", pid, "JFR.stop", "name=cpu", f"filename={folder / 'cpu.jfr'}")


def record(phase: str, classes: Path, out: Path) -> None:
    server, clients, port = out / "broker", out / "clients", free_port()
    server.mkdir(parents=True)
    clients.mkdir()
    java = ["java", "-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-Xlog:gc:file=gc.log:time,uptime"]
    java += [*PRECISE_FRAMES, "-cp", str(classes), "org.example.broker.Broker", str(port)]
    naming = "shared" if phase.startswith("fixed") else "unique"
    load = [sys.executable, HERE / "broker/clients.py", port, naming, CLIENT_SECONDS]
    with running(*java, cwd=server, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as broker:
        age(broker, GROUPS_AT_HEAP_DUMP if phase == "incident" else 0)
        if phase == "incident":
            run("jcmd", broker.pid, "GC.heap_dump", server / "heap.hprof")
        with running(*load, cwd=clients) as client:
            time.sleep(12)
            for number, groups in enumerate(AGEING[phase], 1):
                age(broker, groups)
                histogram = run("jcmd", broker.pid, "GC.class_histogram")
                (server / f"histo-{number}.txt").write_text(histogram)
                time.sleep(2)
            capture(broker.pid, port, server)
            client.wait()
    for bulky in [*out.glob("*/*.hprof"), *out.glob("*/histo-*"), *out.glob("*/*s.log")]:
        compress(bulky)
    compress(server / "broker.log")


def main() -> None:
    with scratch() as work:
        run("javac", "-d", work / "classes", *(HERE / "broker").rglob("*.java"))
        for phase in AGEING:
            record(phase, work / "classes", work / "out" / phase)
        publish(work / "out", "broker-timeouts")


if __name__ == "__main__":
    main()
