"""Threads and profiles of the runtimes other than the JVM, and a JVM's last words."""

import json

import postmortem as pm

GOROUTINES = """goroutine 1 [chan receive, 7 minutes]:
main.main()
\t/srv/shop/main.go:30 +0x6c

goroutine 18 [semacquire]:
sync.runtime_SemacquireMutex(0x0?, 0x0?, 0x0?)
\t/usr/lib/go/src/runtime/sema.go:77 +0x24
sync.(*Mutex).lockSlow(0xc000012340)
\t/usr/lib/go/src/sync/mutex.go:171 +0x178
sync.(*Mutex).Lock(...)
\t/usr/lib/go/src/sync/mutex.go:90
shop/cart.(*Cart).Add(0xc000012340, {0x5cc6a0, 0x3})
\t/srv/shop/cart/cart.go:12 +0x80
created by main.main in goroutine 1
\t/srv/shop/main.go:28 +0x43c
"""
PYSPY = """Process 41: python3 -m shop
Python v3.11.6 (/usr/bin/python3.11)

Thread 41 (idle): "MainThread"
    readinto (socket.py:706)
    charge (shop.py:12)
    <module> (shop.py:40)
Thread 42 (active+gil): "Thread-1 (tidy)"
    tidy (shop.py:20)
    run (threading.py:982)
"""
PYSPY_THREAD = {
    "pid": 41,
    "thread_id": 1400,
    "thread_name": "MainThread",
    "os_thread_id": 41,
    "active": False,
    "frames": [{"name": "charge", "filename": "/srv/shop.py", "line": 12}],
}
FAULTHANDLER = """Fatal Python error: Segmentation fault

Thread 0x0000ffffb249f1a0 (most recent call first):
  File "/srv/shop.py", line 20 in tidy

Current thread 0x0000ffffb3e40020 (most recent call first):
  File "/usr/lib/python3.11/ctypes/__init__.py", line 519 in string_at
  File "/srv/shop.py", line 9 in thumbnail
"""
NODE_REPORT = {
    "header": {
        "reportVersion": 4,
        "event": "Exception",
        "trigger": "Exception",
        "dumpEventTimeStamp": "1772615707000",
        "processId": 41,
        "threadId": 0,
    },
    "javascriptStack": {
        "message": "TypeError: Cannot read properties of null (reading 'total')",
        "stack": [
            "at Cart.pay [as run] (/srv/shop/cart.js:4:21)",
            "at /srv/shop/node_modules/express/lib/router/index.js:280:10",
            "at listOnTimeout (node:internal/timers:581:17)",
        ],
    },
}
SLOW_LOG = """
[04-Mar-2026 09:15:07]  [pool www] pid 41
script_filename = /srv/shop/index.php
[0x00007f4b8f4b7348] curl_exec() /srv/shop/src/Rates.php:42
[0x00007f4b8f4b7200] fetch() /srv/shop/index.php:7
"""
SIDEKIQ = """Thread TID-1wv5 processor
/srv/shop/app/jobs/receipt.rb:8:in `sleep'
/srv/shop/app/jobs/receipt.rb:8:in `perform'
/var/lib/gems/3.1.0/gems/sidekiq-7.2.0/lib/sidekiq/processor.rb:210:in `execute_job'
"""
DOTNET = """Thread (0x2A):
  [Native Frames]
  System.Private.CoreLib!System.Threading.Tasks.Task.SpinThenBlockingWait(int32)
  System.Private.CoreLib!System.Threading.Tasks.Task`1[System.__Canon].GetResultCore(bool)
  Shop!Shop.Cart.Pay()
"""
HS_ERR = """#
# A fatal error has been detected by the Java Runtime Environment:
#
#  SIGSEGV (0xb) at pc=0x0000ffffa2a04318, pid=41, tid=42
#
# Problematic frame:
# C  [libthumb.so+0x4318]  scale+0x118

Time: Wed Mar  4 09:15:07 2026 UTC elapsed time: 3.8 seconds (0d 0h 0m 3s)

Current thread (0x0000ffff9c0179e0):  JavaThread "web-1" [_thread_in_native, id=42]

Native frames: (J=compiled Java code, j=interpreted, Vv=VM code, C=native code)
C  [libthumb.so+0x4318]  scale+0x118

Java frames: (J=compiled Java code, j=interpreted, Vv=VM code)
j  shop.Images.scale([B)V+0
J 812 c2 shop.Pages.photo()V (31 bytes) @ 0x0000ffff8c9419ac [0x0000ffff8c941900+0xac]
"""
TRACEMALLOC = """/srv/cache.py:11: size=1016 KiB (+1016 KiB), count=1001 (+1001), average=1039 B
/srv/shop/cart.py:3: size=288 B (+0 B), count=3 (+0), average=96 B
"""


def cpuprofile(path="file:///srv/shop/cart.js"):
    calls = [("(root)", "", [2, 3]), ("(idle)", "", []), ("pay", path, [4]), ("", path, [])]
    nodes = [
        {"id": number, "callFrame": {"functionName": name, "url": url}, "children": children}
        for number, (name, url, children) in enumerate(calls, 1)
    ]
    return json.dumps({"nodes": nodes, "samples": [2, 3, 4, 4, 2] * 40})


FILES = {
    "goroutine dump": (pm.read_thread_dump, GOROUTINES),
    "py-spy dump": (pm.read_thread_dump, PYSPY),
    "py-spy JSON dump": (pm.read_thread_dump, json.dumps([PYSPY_THREAD], indent=2)),
    "faulthandler dump": (pm.read_thread_dump, FAULTHANDLER),
    "Node report": (pm.read_thread_dump, json.dumps(NODE_REPORT, indent=2)),
    "PHP-FPM slow log": (pm.read_thread_dump, SLOW_LOG),
    "Ruby backtraces": (pm.read_thread_dump, SIDEKIQ),
    ".NET stack report": (pm.read_thread_dump, DOTNET),
    "JVM crash log": (pm.read_thread_dump, HS_ERR),
    "V8 CPU profile": (pm.read_stacks, cpuprofile()),
    "tracemalloc statistics": (pm.read_stacks, TRACEMALLOC),
}
