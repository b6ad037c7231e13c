import { onTestFinished } from "vitest";
import { postgresEngine } from "../../src/core/engines/postgres/engine.ts";

/** The engine itself, below the operations and the parser's checks. */
export function engineAt(url, lockTimeout = "60 seconds") {
  const engine = postgresEngine({ store: url, schema: "almanac", lockTimeout });
  onTestFinished(() => engine.close());
  return engine;
}
