"""Where commands run: here, over ssh or in a pod. Each is a way to start a shell."""

import asyncio
import re
import shlex
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from subprocess import PIPE

from postmortem.capture.process import MARK
from postmortem.capture.request import Request

_AT_ONCE = 8  # sshd allows ten sessions on a connection
_LOGIN_S, _TYPED_LOGIN_S = 15, 90
_SSH = [
    *("ssh", "-T", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"),
    *("-o", "ForwardAgent=no", "-o", "ForwardX11=no", "-o", "ConnectTimeout=10"),
]


@dataclass
class Target:
    name: str
    way_in: Sequence[str] = ()  # the words before the shell's
    is_quoted: bool = False  # a login shell reads those that follow
    sudo: bool = False
    remedy: str = "Check that sh runs here."
    lost: str = ""  # why nothing more is tried
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    def shell(self, seconds: int) -> list[str]:
        """It reads its commands from standard input, and ends in time though we are cut off."""
        limited = f"timeout 9 true 2>/dev/null && exec timeout {seconds} sh; exec sh"
        words = [*["sudo", "-n"] * self.sudo, "sh", "-c", limited]
        return [*self.way_in, *([shlex.join(words)] if self.is_quoted else words)]


def name_of(request: Request) -> str:
    host = re.sub(r"^ssh://|.*@|(?<=[^:]):\d+/?$", "", request.ssh)
    return host or request.pod.rpartition("/")[2] or socket.gethostname()


@asynccontextmanager
async def reached(request: Request) -> AsyncIterator[Target]:
    target = Target(name_of(request), sudo=request.sudo)
    if request.pod:
        where = {"namespace": request.namespace, "container": request.container}
        options = (f"--{key}={value}" for key, value in where.items() if value)
        target.way_in = ["kubectl", "exec", "--stdin", *options, request.pod, "--"]
        target.remedy = "Check that kubectl exec works. An image with no sh needs kubectl debug."
    if request.sudo:
        target.remedy = "Check that sudo is there, and asks for no password. As root, leave it out."
    if not request.ssh:
        yield target
        return
    with tempfile.TemporaryDirectory(prefix="postmortem-") as folder:
        shared = [*_SSH, "-S", f"{folder}/ssh"]
        target.way_in = [*shared, "-o", "ControlMaster=no", "-o", "BatchMode=yes", request.ssh]
        target.is_quoted = True
        async with _connection(
            [*shared, "-M", "-C", "-o", "ControlPersist=no", request.ssh]
        ) as why:
            if why:
                target.lost = why
                target.remedy = f"Check that ssh {request.ssh} works, or run --script there."
            yield target


@asynccontextmanager
async def _connection(words: Sequence[str]) -> AsyncIterator[str]:
    """One login, which may ask at the terminal, serves every command. Gives why it failed."""
    try:
        ssh = await asyncio.create_subprocess_exec(
            *words, f"echo {MARK}; cat", stdin=PIPE, stdout=PIPE, stderr=PIPE
        )
    except FileNotFoundError:
        yield "ssh is not installed"
        return
    try:
        yield await _login(ssh, _TYPED_LOGIN_S if sys.stdin and sys.stdin.isatty() else _LOGIN_S)
    finally:
        with suppress(ProcessLookupError):
            ssh.terminate()
        with suppress(TimeoutError):
            await asyncio.wait_for(ssh.communicate(), 1)


async def _login(ssh: asyncio.subprocess.Process, seconds: int) -> str:
    assert ssh.stdout and ssh.stderr
    try:
        async with asyncio.timeout(seconds):
            try:
                await ssh.stdout.readuntil(MARK.encode())
            except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                return (await ssh.stderr.read()).decode(errors="replace")[-400:] or "ssh failed"
    except TimeoutError:
        return f"no login within {seconds} s"
    return ""
