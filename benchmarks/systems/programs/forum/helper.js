// helper.js NAME: a service whose speed and number of workers are in NAME.json.
const fs = require("fs");
const name = process.argv[2];
const queue = [];
let busy = 0;

function work() {
  const { latency, workers, bytes } = JSON.parse(fs.readFileSync(`${name}.json`));
  if (busy >= workers || !queue.length) return;
  const answer = queue.shift();
  busy++;
  setTimeout(() => {
    answer("x".repeat(bytes));
    busy--;
    work();
  }, latency * (0.8 + 0.4 * Math.random()));
}

require("http").createServer((request, response) => {
  const began = Date.now();
  queue.push((body) => {
    response.end(body);
    const took = Date.now() - began;
    console.log(`${new Date().toISOString()} info: POST ${request.url} 200 ${took}ms`);
  });
  work();
}).listen(9200, name);
