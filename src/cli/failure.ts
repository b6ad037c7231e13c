import { type AlmanacError, type ErrorKind, toAlmanacError } from "../kernel/errors.ts";
import type { Verdict } from "../kernel/operation.ts";
import { safeLine, safeText } from "../kernel/safe-text.ts";
import type { Command } from "../workflows/command-line/commands.ts";
import { flagOf } from "../workflows/command-line/flag.ts";
import { withNearbyStores } from "./nearby-stores.ts";
import { printJson } from "./output/json.ts";
import { screenOf } from "./output/screen.ts";

export const exitCodes: Readonly<Record<ErrorKind, number>> = {
  internal: 1,
  input: 2,
  missing: 3,
  conflict: 4,
  denied: 5,
  unavailable: 6,
  cancelled: 130,
};

export const verdictExitCodes: Readonly<Record<Verdict, number>> = { fault: 7, notice: 8 };

interface Attempt {
  readonly json: boolean;
  readonly command?: Command;
}

/** Says what went wrong and sets the exit code. */
export async function reportFailure(thrown: unknown, { json, command }: Attempt): Promise<void> {
  const error = toAlmanacError(thrown);
  process.exitCode = exitCodes[error.kind];
  const { paint } = screenOf(process.stderr);
  const message = ((command && inTermsOfFlags(error, command)) ?? withNearbyStores(error)).replace(
    /^The setting "(\w+)" in the options/,
    (_whole, name: string) => flagOf(name),
  );
  const shown = json ? safeLine(message.replaceAll(/\s*\n\s*/g, " ")) : safeText(message);
  process.stderr.write(`${paint("red", "error:")} ${shown} ${paint("dim", `[${error.code}]`)}\n`);
  // Standard output may be the very thing that failed.
  if (json) await printJson({ error }).catch(() => undefined);
}

/** Only validation's messages are reworded: in any other, a quoted word can be the user's own column. */
function inTermsOfFlags(
  { message, details }: AlmanacError,
  { operation, title, positional }: Command,
): string | undefined {
  const opening = `Invalid input for ${operation.name}: `;
  if (!message.startsWith(opening) || !Array.isArray(details.fields)) return undefined;
  const paths: unknown[] = details.fields;
  const faults = message.slice(opening.length).replaceAll(/"([^"]+)"(:| is required)/g, (whole, path: string, end) => {
    if (!paths.includes(path)) return whole;
    const [field = path, ...inner] = path.split(".");
    const name = positional.some((each) => each.name === field) ? `<${field}> (${flagOf(field)})` : flagOf(field);
    const place = inner.map((step) => (/^\d+$/.test(step) ? `, item ${Number(step) + 1}` : `, "${step}"`));
    return `${name}${place.join("")}${end}`;
  });
  return `${faults} See: ${title} --help`;
}
