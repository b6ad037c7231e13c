import { dirname, join } from "node:path";
import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { isLoopback } from "../../kernel/loopback.ts";
import { readEnvFile, readJsonObject } from "../../kernel/settings.ts";
import { validate } from "../../kernel/validate.ts";

/** The file cannot hold a secret, nor send a server one that was meant for something else. */
const Variable = z
  .string()
  .refine(
    (name) => /^ALMANAC_MCP_[A-Z0-9_]+$/.test(name),
    "must be the name of a variable that starts with ALMANAC_MCP_",
  );

const Entry = z.strictObject({
  url: z.string().refine((url) => /^https?:\/\/[^/@]+(\/|$)/i.test(url) && URL.canParse(url), {
    error: "must start with https:// or http://, and hold no password",
  }),
  tools: z.array(z.string()).min(1),
  bearer: Variable.optional(),
  basic: z.strictObject({ user: z.string(), password: Variable }).optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/), Variable).optional(),
  plainHttp: z.boolean().optional(),
});
const File = z.strictObject({ servers: z.record(z.string().regex(/^[a-z][a-z0-9-]{0,19}$/i), Entry) });

export interface OutsideServer {
  readonly name: string;
  readonly url: URL;
  /** The only tools that the model is offered. */
  readonly tools: readonly string[];
  readonly headers: Record<string, string>;
  /** To be struck out of whatever the server says. */
  readonly secrets: readonly string[];
}

/** Credentials come from the environment, or from the `.env` beside the file. */
export function readOutsideServers(file: string): OutsideServer[] {
  const example = `{ "servers": { "wiki": { "url": "https://…", "tools": ["find_page"] } } }`;
  const { servers } = validate(File, readJsonObject(file, example), `Invalid servers in ${file}`);
  const envFile = join(dirname(file), ".env");
  const variables = { ...readEnvFile(envFile), ...process.env };

  return Object.entries(servers).map(([name, { url: address, tools, bearer, basic, headers: own, plainHttp }]) => {
    const refuse = (why: string): never => {
      throw new AlmanacError("INVALID_SETTING", `The server "${name}" in ${file} ${why}`);
    };
    const secrets: string[] = [];
    const secret = (value: string): string => (secrets.push(value), value);
    const read = (variable: string): string =>
      secret(variables[variable]?.trim() || refuse(`needs ${variable}. Set it in the environment, or in ${envFile}.`));
    if (bearer && basic) refuse(`has both "bearer" and "basic". Keep one.`);
    const headers = {
      ...Object.fromEntries(Object.entries(own ?? {}).map(([header, variable]) => [header, read(variable)])),
      ...(bearer && { authorization: `Bearer ${read(bearer)}` }),
      ...(basic && {
        authorization: `Basic ${secret(Buffer.from(`${basic.user}:${read(basic.password)}`).toString("base64"))}`,
      }),
    };
    const url = new URL(address);
    if (secrets.length > 0 && url.protocol === "http:" && !isLoopback(url.hostname) && !plainHttp) {
      refuse(`would be sent credentials unencrypted. Use https://, or add "plainHttp": true.`);
    }
    return { name, url, tools, headers, secrets };
  });
}
