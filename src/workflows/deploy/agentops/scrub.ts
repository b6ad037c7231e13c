import { redact } from "../../../kernel/redact.ts";
import type { Settings } from "../../../kernel/settings-table.ts";

/** A pod's log can hold secrets that this machine has never seen. */
const secretShapes: readonly (readonly [RegExp, string])[] = [
  [/(:\/\/[^\s/:@]*:)[^\s/]*@/g, "$1***@"],
  [/\beyJ[\w-]+\.[\w-]+\.[\w-]*/g, "***"],
  [/\b(Bearer|Basic) +(?!token\b)[\w.~+/=-]{8,}/g, "$1 ***"],
  [/((?:password|passwd|secret|token|logdata|[_-]key|apikey)(?:=|\\?["']: ?))(\\?"[^"]*"|'[^']*'|[^\s&,]+)/gi, "$1***"],
];

/** Strikes out the settings' secrets, the `others`, and whatever has the shape of one. */
export function scrub(text: string, settings: Partial<Settings>, others: readonly string[]): string {
  const known = others.toSorted((a, b) => b.length - a.length).reduce((rest, token) => redact(rest, { token }), text);
  return secretShapes.reduce((rest, [shape, shown]) => rest.replaceAll(shape, shown), redact(known, settings));
}
