import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { JsonSchema } from "../../../../src/kernel/describe.ts";
import type { CommandDescription } from "../../../../src/workflows/command-line/commands.ts";
import { request, root } from "../../api/client.ts";
import { useInfo } from "../../api/hooks.ts";
import { savedToken } from "../../api/token.ts";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import type { Recipe } from "./recipe.ts";
import { commandLine, python, typeScript } from "./snippets.ts";

interface OpenApi {
  readonly paths: Record<string, { post: Post } | undefined>;
  readonly components: { schemas: Record<string, JsonSchema> };
}

interface Post {
  readonly summary: string;
  readonly "x-almanac-effect": CommandDescription["effect"];
  readonly "x-almanac-positional"?: string[];
  readonly requestBody: { content: { "application/json": { schema: { $ref: string } } } };
}

/** What the command line knows of an operation, from the server's own description. */
function describe({ paths, components }: OpenApi, name: string): CommandDescription {
  const post = paths[`/api/${name}`]?.post;
  const input = components.schemas[post?.requestBody.content["application/json"].schema.$ref.split("/").at(-1) ?? ""];
  if (!post || !input) throw new Error(`The server does not describe ${name}.`);
  const { summary, "x-almanac-effect": effect, "x-almanac-positional": positional } = post;
  return { name, summary, effect, positional, input, examples: [] };
}

export function CodeTab({ recipe }: { readonly recipe: Recipe }): ReactNode {
  const info = useInfo().data;
  const path = info?.engine === "duckdb" ? info.location : undefined;
  const place = { path, domain: info?.domain === "default" ? undefined : info?.domain };
  const api = useQuery({
    queryKey: ["openapi"],
    queryFn: async () => (await request("openapi.json", { method: "GET" })).json() as Promise<OpenApi>,
    select: (document) => describe(document, recipe.operation),
    staleTime: "static",
  });
  const where = path === undefined ? "With ALMANAC_STORE set to the store's URL" : "On the store's machine";
  const note = recipe.file ? `${where}, in the spine's folder` : where;
  return (
    <>
      <Card title="Command line" note={note}>
        <Loaded read={api}>{(operation) => <Code language="sh">{commandLine(recipe, place, operation)}</Code>}</Loaded>
      </Card>
      <Card title="TypeScript" note={note}>
        <Code language="ts">{typeScript(recipe, place)}</Code>
      </Card>
      <Card title="Python" note="Through this server, with pandas and pyarrow">
        <Code language="python">{python(recipe, root, savedToken.get() !== null)}</Code>
      </Card>
    </>
  );
}
