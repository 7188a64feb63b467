// A carrier's API. The file latency.json says how many milliseconds each resource takes.
const fs = require("fs");

require("http").createServer((request, response) => {
  const latency = JSON.parse(fs.readFileSync("latency.json"))[request.url];
  setTimeout(() => response.end("{}"), latency * (0.8 + 0.4 * Math.random()));
}).listen(9100, "carrier");
