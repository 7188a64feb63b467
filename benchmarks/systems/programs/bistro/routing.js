const http = require("http");

const log = (level, msg, fields) =>
  console.log(JSON.stringify({ time: new Date().toISOString(), level, msg, ...fields }));

http
  .createServer((request, response) => {
    const began = Date.now();
    setTimeout(() => {
      response.end('{"minutes":25}');
      const { method, url } = request;
      log("info", "request completed", { method, url, status: 200, duration_ms: Date.now() - began });
    }, 250 + Math.random() * 100);
  })
  .listen(7000, "routing");
setInterval(() => log("warn", "traffic feed is stale, using typical speeds"), 9000);
