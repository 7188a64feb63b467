// Charge a card. A timer stands in for the bank, whose client nobody has instrumented.
const { setTimeout: sleep } = require("timers/promises");
const { flags, log, serve } = require("./common");

const audit = [];

serve(8000, {
  "POST /charges": async (amount) => {
    if (flags().audit) audit.push(new Array(250_000).fill(amount));
    await sleep(flags().bankMs * (0.7 + Math.random() * 0.6));
    if (Math.random() > 0.04) return 201;
    log("warn", "card declined", { amount });
    return 402;
  },
});
