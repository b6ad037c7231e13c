#!/usr/bin/env node
import { parseArgs } from "node:util";

const text = { type: "string" } as const;
const { values } = parseArgs({
  allowPositionals: true,
  options: { store: text, access: text, config: text, domain: text, folders: text },
});
const { config, ...given } = values;
await (await import("../mcp/stdio.ts")).serveStdio({ given, config, discover: true });
