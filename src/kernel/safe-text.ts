/** What a terminal would act on: control characters, line separators, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const NAMED: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** On one line, with whatever is unsafe written as its escape. */
export function safeLine(text: string): string {
  return text.replace(UNSAFE, (character) => NAMED[character] ?? unicodeEscape(character));
}

/** As `safeLine`, but line breaks and tabs stay. */
export function safeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, safeLine);
}

/** JSON that parses to the same value. `JSON.stringify` alone leaves some unsafe characters raw. */
export function safeJson(value: unknown, indent: number): string {
  return JSON.stringify(value, undefined, indent).replace(UNSAFE, (character) =>
    character === "\n" ? character : unicodeEscape(character),
  );
}
