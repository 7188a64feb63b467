"""Print each batch of spans that an exporter posts as one line of JSON."""

import base64
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def from_protobuf(body):
    """OTLP's JSON is protobuf's, but with numbers for enums and hexadecimal ids."""
    batch = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for resource in batch["resourceSpans"]:
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                    span[key] = base64.b64decode(span[key]).hex()
    return batch


class Receiver(BaseHTTPRequestHandler):
    def body(self):
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self):
        parse = from_protobuf if "protobuf" in self.headers["Content-Type"] else json.loads
        print(json.dumps(parse(self.body()), separators=(",", ":")), flush=True)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


HTTPServer.request_queue_size = 64
HTTPServer(("collector", 4318), Receiver).serve_forever()
