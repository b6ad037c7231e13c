import { join } from "node:path";
import { packageRoot, packageVersion } from "../../../kernel/package-info.ts";
import type { Draft } from "./draft.ts";
import type { PackageInput } from "./operation.ts";
import type { Variable } from "./settings.ts";

interface Target {
  readonly port: number;
  readonly out: string;
  /** By its name in the package, the file of `deploy/` that it is a copy of. */
  readonly files: (input: PackageInput) => Readonly<Record<string, string>>;
  readonly variables: readonly Variable[];
  readonly instructions: (input: PackageInput) => string;
}

export const targets: Readonly<Record<PackageInput["target"], Target>> = {
  docker: {
    port: 4680,
    out: "almanac-agent",
    files: () => ({
      Dockerfile: "Dockerfile",
      ".dockerignore": "dockerignore",
      "compose.yaml": "compose.yaml",
      "postgres.sql": "postgres.sql",
    }),
    variables: [
      { name: "ALMANAC_TOKEN", description: "For compose.yaml: a bearer token of 32 characters or more." },
      { name: "POSTGRES_PASSWORD", description: "For compose.yaml: the password of PostgreSQL's superuser." },
      { name: "STORE_PASSWORD", description: "For compose.yaml: the password of the role that owns the store." },
    ],
    instructions:
      () => `Copy \`.env.example\` to \`.env\` and fill it in. \`openssl rand -hex 32\` makes a token or a password.

With the store that \`config/almanac.json\` names:

    docker build --tag almanac-agent .
    docker run --env-file .env --publish 127.0.0.1:4680:4680 --stop-timeout 30 almanac-agent

Or with a new store in PostgreSQL:

    docker compose up --build --wait

For a store on Teradata, build with \`--build-arg TERADATA_DRIVER=<version of teradatasql>\`.`,
  },
  agentops: {
    port: 5000,
    out: "almanac-agent.zip",
    files: ({ launcher }) => ({ [launcher]: "launcher.py", "requirements.txt": "requirements.txt" }),
    variables: [],
    instructions: ({ launcher }) => `Set the variables that \`.env.example\` names in the deployment, then:

    python ${launcher}

It finds or installs Node, installs Almanac's pinned packages with npm, and becomes the server.
For a store on Teradata, set \`TERADATA_DRIVER\` to a version of teradatasql.`,
  },
};

/** What starts the agent, and what tells its user how. */
export async function addTarget(draft: Draft, input: PackageInput, needed: readonly Variable[]): Promise<void> {
  const { files, variables, instructions, port } = targets[input.target];
  for (const [path, source] of Object.entries(files(input)))
    await draft.copy(path, join(packageRoot, "deploy", source));
  const all = [...needed, ...variables.filter(({ name }) => !needed.some((other) => other.name === name))];
  await draft.write(".env.example", all.map(({ name, description }) => `# ${description}\n${name}=\n`).join("\n"));
  await draft.write(
    "README.md",
    `# The Almanac agent

Almanac ${packageVersion}, with its settings in \`config/almanac.json\`. Any \`ALMANAC_*\` variable overrides them.

${instructions(input)}

It answers \`GET /health\`, \`GET /info\` and \`POST /invoke\` on port ${port}, and only reads unless \`ALMANAC_ACCESS\` allows more.
Check it with \`almanac deploy smoke --url http://127.0.0.1:${port}\`.
`,
  );
}
