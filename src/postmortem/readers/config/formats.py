"""The formats of nested names and values. Their shapes are weak, so they are tried late."""

from postmortem.readers import config
from postmortem.readers.format import Format
from postmortem.readers.metrics import status_documents

FORMATS = (
    Format("configuration", ("config",), config.parse, config.recognises),
    Format("JSON status page", ("metrics",), status_documents.parse, status_documents.recognises),
)
