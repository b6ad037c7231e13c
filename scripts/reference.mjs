// Rewrites docs/reference.md from the operations, the settings and the error codes.
import { writeFileSync } from "node:fs";
import { evaluate } from "./bundle/evaluate.mjs";

const { referencePage } = await evaluate("src/cli/reference.ts");
writeFileSync("docs/reference.md", referencePage());
