// Usage: node capped-calls.mjs LIBRARY PLAN. Makes the plan's calls, and prints how each ended as soon as it has.
import { readFileSync, writeSync } from "node:fs";

const { openStore } = await import(process.argv[2]);
const { options, calls } = JSON.parse(readFileSync(process.argv[3], "utf8"));
const store = await openStore(options);
for (const [operation, input] of calls) {
  const { code, message } = await store.invoke(operation, input).then(
    () => ({ code: "ok", message: "" }),
    (error) => error,
  );
  writeSync(1, `${JSON.stringify({ code, message: message.slice(0, 600) })}\n`);
}
await store.close();
