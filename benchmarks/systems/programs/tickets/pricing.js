// Fees are quick. Catalogues are priced one at a time.
let free = 0;
require("http").createServer((request, response) => {
  const began = Date.now(), catalogue = request.url.startsWith("/catalogue");
  if (catalogue) free = Math.max(free, began) + 170 + Math.random() * 40;
  setTimeout(() => {
    response.end("{}");
    const line = { level: 30, time: Date.now(), url: request.url, responseTime: Date.now() - began };
    console.log(JSON.stringify({ ...line, statusCode: 200, msg: "request completed" }));
  }, catalogue ? free - began : 25 + Math.random() * 30);
}).listen(7000, "pricing");
