// What the Node services share: tracing, metrics, a log and a server.
const { trace, context } = require("@opentelemetry/api");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-http");
const { ZipkinExporter } = require("@opentelemetry/exporter-zipkin");
const { registerInstrumentations } = require("@opentelemetry/instrumentation");
const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
const { defaultResource, detectResources, envDetector } = require("@opentelemetry/resources");
const { BatchSpanProcessor, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");
const prometheus = require("prom-client");
const fs = require("fs");

const { HOST, OTEL_SERVICE_NAME, OTEL_TRACES_EXPORTER, RELEASE } = process.env;
const exporter = OTEL_TRACES_EXPORTER === "otlp" ? new OTLPTraceExporter() : new ZipkinExporter();
new NodeTracerProvider({
  resource: defaultResource().merge(detectResources({ detectors: [envDetector] })),
  spanProcessors: [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 1000 })],
}).register();
const ignoreIncomingRequestHook = (request) => request.url === "/metrics";
registerInstrumentations({ instrumentations: [new HttpInstrumentation({ ignoreIncomingRequestHook })] });
const http = require("http");

prometheus.collectDefaultMetrics({ eventLoopMonitoringPrecision: 100 });
const served = new prometheus.Counter({
  name: "http_requests_total", help: "Requests answered.", labelNames: ["method", "route", "status"],
});
const latency = new prometheus.Histogram({
  name: "http_request_duration_seconds", help: "Time to answer.", labelNames: ["route"],
  buckets: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10],
});

function log(level, msg, fields) {
  const trace_id = trace.getSpan(context.active())?.spanContext().traceId;
  console.log(JSON.stringify({ time: new Date(), level, msg, ...fields, trace_id }));
}

// Flags are read afresh for each request, so they change without a restart.
const flags = () => JSON.parse(fs.readFileSync("flags.json"));

// `routes` maps "GET /name" to a function from the number that ends the path to a status.
function serve(port, routes) {
  log("info", `Starting ${OTEL_SERVICE_NAME} ${RELEASE}`);
  http.createServer(async (request, response) => {
    const { method, url } = request;
    if (url === "/metrics") return response.end(await prometheus.register.metrics());
    const [, name, number] = url.split("/");
    const route = `/${name}/:id`;
    trace.getActiveSpan().updateName(`${method} ${route}`).setAttribute("http.route", route);
    const stop = latency.startTimer({ route });
    let status = 502;
    try {
      status = await (routes[`${method} /${name}`]?.(Number(number)) ?? 404);
    } catch (error) {
      log("error", "request failed", { error: error.message });
    }
    served.inc({ method, route, status });
    log("info", "request", { method, path: url, status, duration_ms: Math.round(stop() * 1000) });
    response.writeHead(status).end("{}");
  }).listen(port, HOST);
}

module.exports = { flags, http, log, serve };
