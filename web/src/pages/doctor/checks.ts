import type { CheckName } from "../../../../src/workflows/doctor/result.ts";

/** The group and the title of each check. */
const CHECKS: Readonly<Record<CheckName, readonly [group: string, title: string]>> = {
  node: ["Set-up", "Node.js"],
  settings: ["Set-up", "Settings"],
  tls: ["Set-up", "TLS"],
  "sign-in": ["Set-up", "Sign-in"],
  store: ["Store", "Catalog"],
  rights: ["Store", "Rights"],
  "query-log": ["Store", "Query log"],
  "self-test": ["Store", "Self-test"],
  model: ["Models and tools", "Chat model"],
  "model-output": ["Models and tools", "Structured output"],
  mcp: ["Models and tools", "MCP servers"],
  vectors: ["Search", "Vector index"],
  embedding: ["Search", "Embedding model"],
};

export function placeOf(check: string): readonly [group: string, title: string] {
  return CHECKS[check as CheckName] ?? ["Other", check];
}
