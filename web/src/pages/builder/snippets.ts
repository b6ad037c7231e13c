import { shellWord } from "../../../../src/kernel/text.ts";
import { type CommandDescription, commandOf } from "../../../../src/workflows/command-line/commands.ts";
import { spell } from "../../../../src/workflows/command-line/spell.ts";
import type { Recipe } from "./recipe.ts";

const LINE = 72;

/** JSON's strings, numbers and lists read the same in both languages. */
function literal(value: unknown, language: "ts" | "python", indent = ""): string {
  if (typeof value === "boolean" && language === "python") return value ? "True" : "False";
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = indent + (language === "ts" ? "  " : "    ");
  const keyOf = (key: string): string => (language === "ts" && /^[a-z]\w*$/i.test(key) ? key : JSON.stringify(key));
  const items = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `${Array.isArray(value) ? "" : `${keyOf(key)}: `}${literal(item, language, inner)}`);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  return indent !== "" && items.join(", ").length < LINE
    ? `${open}${items.join(", ")}${close}`
    : `${open}\n${items.map((item) => `${inner}${item},\n`).join("")}${indent}${close}`;
}

/** With `./`, no name can pass for a flag, a query or a home folder. */
function localInput({ input, file, stem }: Recipe, domain: string | undefined): Record<string, unknown> {
  return { ...input, ...(file && { spine: `./${file.name}` }), ...(domain && { domain }), out: `${stem}.parquet` };
}

/** What the server knows from its settings, and code that runs without it must say. */
export interface Place {
  /** The store's file. A server's URL may hold a password, so it is left to the settings. */
  readonly path: string | undefined;
  readonly domain: string | undefined;
}

export function typeScript(recipe: Recipe, { path, domain }: Place): string {
  return `import { openStore } from "almanac-store";

const store = await openStore(${path === undefined ? "" : `{ path: ${JSON.stringify(path)} }`});
const { rowCount, warnings } = await store.${recipe.operation}(${literal(localInput(recipe, domain), "ts")});
console.log(rowCount, warnings);
await store.close();`;
}

export function commandLine(recipe: Recipe, { path, domain }: Place, operation: CommandDescription): string {
  const store = path === undefined ? [] : [`--store ${shellWord(path)}`];
  return [...spell(commandOf(operation), localInput(recipe, domain)), ...store].join(" \\\n  ");
}

export function python({ operation, input, file }: Recipe, server: URL, withToken: boolean): string {
  const url = JSON.stringify(new URL(`api/${operation}`, server).href);
  const headers = literal(
    {
      "Content-Type": file ? "application/octet-stream" : "application/json",
      Accept: "application/vnd.apache.parquet",
    },
    "python",
  );
  const modules = ["io", "json", withToken && "os", file && "pathlib", file && "urllib.parse", "urllib.request"];
  const request = file
    ? `url = ${url} + "?input=" + urllib.parse.quote(json.dumps(inputs))\nbody = pathlib.Path(inputs["spine"]).read_bytes()`
    : `url = ${url}\nbody = json.dumps(inputs).encode()`;
  return `import ${modules.filter(Boolean).join(", ")}
import pandas as pd

inputs = ${literal(input, "python")}
${request}
headers = ${headers}${withToken ? `\nheaders["Authorization"] = "Bearer " + os.environ["ALMANAC_TOKEN"]` : ""}
request = urllib.request.Request(url, body, headers)
with urllib.request.urlopen(request) as response:
    parquet = io.BytesIO(response.read())
rows = pd.read_parquet(parquet, dtype_backend="numpy_nullable")`;
}
