"""A small file of each format, by the format's name, with the function that reads it."""

import importlib
import pkgutil

EXAMPLES = {
    kind: example
    for found in pkgutil.iter_modules(__path__)
    for kind, example in importlib.import_module(f"{__name__}.{found.name}").FILES.items()
}
