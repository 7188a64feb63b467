// Exchange rates, from this region and from a distant one.
for (const [host, latency] of [["rates", 25], ["rates-dr", 1900]]) {
  require("http").createServer((request, response) => {
    setTimeout(() => response.end("1.08"), latency * (0.8 + 0.4 * Math.random()));
  }).listen(9300, host);
}
