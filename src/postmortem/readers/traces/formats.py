"""The formats of traces."""

from postmortem.readers.format import Format
from postmortem.readers.traces import jaeger, otlp, zipkin

FORMATS = (
    Format("OTLP traces", ("spans",), otlp.parse, otlp.recognises),
    Format("Jaeger traces", ("spans",), jaeger.parse, jaeger.recognises),
    Format("Zipkin traces", ("spans",), zipkin.parse, zipkin.recognises),
)
