"""Write twenty znodes of the size given, in a session each."""

import sys
import time
from contextlib import suppress

from kazoo.client import KazooClient
from kazoo.exceptions import KazooException

for _ in range(20):
    client = KazooClient("zk-1,zk-2,zk-3")
    client.start()
    with suppress(KazooException):
        client.create("/jobs/job-", b"x" * int(sys.argv[1]), sequence=True, makepath=True)
    client.stop()
    time.sleep(0.1)
