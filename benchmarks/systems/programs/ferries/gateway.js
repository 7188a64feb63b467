// Where users enter: screen the request, check the session, and pass it on.
const { flags, http, serve } = require("./common");

const call = (method, host, path) => new Promise((resolve, reject) => {
  const options = { method, host, port: 8000, path, agent: false, timeout: 5000 };
  const request = http.request(options, (response) => {
    response.resume().on("end", () => resolve(response.statusCode));
  });
  request.on("timeout", () => request.destroy(new Error(`${host} timed out`)));
  request.on("error", reject).end();
});

const forward = (method, host, path) => async (number) => {
  if (new RegExp(flags().blocklist).test(`${path}?ref=${"x".repeat(130)}`)) return 403;
  const session = await call("GET", "accounts", `/sessions/${number}`);
  const status = session === 200 ? await call(method, host, `${path}/${number}`) : session;
  return status >= 500 ? 502 : status;
};

serve(8080, {
  "GET /search": forward("GET", "search", "/sailings"),
  "POST /book": forward("POST", "booking", "/bookings"),
  "GET /profile": forward("GET", "accounts", "/profiles"),
});
