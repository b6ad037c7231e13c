import { z } from "zod";
import { defineOperation } from "../../../kernel/operation.ts";
import { show } from "../../../kernel/presentation.ts";

const PackageInput = z.strictObject({
  out: z
    .string()
    .min(1)
    .optional()
    .describe("The folder or .zip file to write. When unset: almanac-agent, or almanac-agent.zip for agentops"),
  target: z.enum(["docker", "agentops"]).default("docker").describe("What will run it"),
  includeStore: z.boolean().default(false).describe("Put in a copy of the DuckDB store, with all its data"),
  launcher: z
    .string()
    .regex(/^\w+\.py$/, "must be a file name such as app.py")
    .default("app.py")
    .describe("For agentops, the Python file that the platform starts"),
});
export type PackageInput = z.output<typeof PackageInput>;

const Packaged = z.object({
  out: z.string(),
  target: z.string(),
  port: z.number(),
  files: z.number(),
  bytes: z.number().describe("Unpacked"),
  settings: z.record(z.string(), z.unknown()).describe("What its almanac.json holds"),
  variables: z.array(z.string()).describe("What its environment must give: secrets, mostly"),
  warnings: z.array(z.string()),
});
export type Packaged = z.output<typeof Packaged>;

export const deployPackage = defineOperation({
  name: "deploy.package",
  terminalOnly: true,
  summary: "Write a folder or zip that runs the agent elsewhere",
  description:
    "It holds Almanac, the settings that suit a container, your skills and the embedding model, and no secret. " +
    "For docker it has a Dockerfile and a compose file with PostgreSQL; for agentops, a Python launcher. " +
    "It replaces only an earlier package.",
  effect: "write",
  writesElsewhere: () => true,
  positional: ["out"],
  input: PackageInput,
  output: Packaged,
  examples: [{}, { out: "agent.zip", includeStore: true }, { target: "agentops" }],
  run: async (input, context) => (await import("./write.ts")).writePackage(input, context),
  present: ({ out, files, bytes, port, settings, variables, warnings }) => [
    show.text(
      `Wrote ${out}: ${files} files, ${Math.ceil(bytes / 1e6)} MB unpacked. Its README.md says how to start it.`,
    ),
    show.fields({ port, settings: Object.keys(settings), "variables to set": variables }),
    ...show.warnings(warnings),
  ],
});
