// A search service. A query takes as many milliseconds as the file `latency` says.
const fs = require("fs");
const log = (level, msg, more) =>
  console.log(JSON.stringify({ time: new Date(), level, msg, ...more }));

require("http").createServer((request, response) => {
  const began = Date.now();
  setTimeout(() => {
    response.end("[]");
    log("info", "request completed", { url: request.url, status: 200, responseTime: Date.now() - began });
  }, fs.readFileSync("latency", "utf8") * (0.7 + 0.6 * Math.random()));
}).listen(9200, "search", () => log("info", "listening", { port: 9200 }));
setInterval(() => log("warn", "synonyms file not found, using the built-in list"), 4000);
