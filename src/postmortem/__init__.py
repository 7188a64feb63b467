"""Turn a folder of incident evidence into DataFrames, a named cause and a report.

Each name is imported on first use, so that `postmortem --help` loads no heavy library.
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "ipykernel" in sys.modules:
    __getattr__("views")  # registers how evidence and findings display in a notebook
