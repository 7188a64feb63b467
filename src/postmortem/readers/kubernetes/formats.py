"""The formats of this folder."""

from postmortem.readers.format import Format
from postmortem.readers.kubernetes import helm, objects, printouts

FORMATS = (
    Format(
        "kubectl output",
        printouts.TABLES,
        printouts.parse,
        printouts.recognises,
        product="kubernetes",
    ),
    Format(
        "Kubernetes objects",
        objects.TABLES,
        objects.parse,
        objects.recognises,
        product="kubernetes",
    ),
    Format("Helm releases", ("cluster_events",), helm.parse, helm.recognises, product="kubernetes"),
)
