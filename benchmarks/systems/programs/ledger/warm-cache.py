"""Store more previews than memcached holds, so that it evicts the oldest."""

import socket
import time

with socket.create_connection(("memcached", 11211)) as cache:
    for number in range(6000):
        cache.sendall(b"set preview:%d 0 0 8000 noreply\r\n%s\r\n" % (number, b"x" * 8000))
        time.sleep(0.004)
