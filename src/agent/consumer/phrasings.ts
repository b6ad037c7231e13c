import { fold, quoteList } from "../../kernel/text.ts";
import { invalidSkill, type Skill } from "../../skills/skill-file.ts";
import { isStopWord, isTypoOf } from "../../vector/words.ts";
import { type Intent, intents } from "./reply.ts";
import { isFormOf, isPlural, type Token, tokensOf } from "./tokens.ts";

/** One word of a phrasing. */
interface Cue {
  readonly weight: number;
  readonly fits: (token: Token) => boolean;
}

/** One line of a skill's `metadata.phrasings`. Its cues must all be in a question, in order. */
export interface Phrasing {
  readonly intent: Intent;
  readonly cues: readonly Cue[];
  /** What the rest of the question should be: the name of a catalog object, or words to search for. */
  readonly slot: "name" | "topic" | undefined;
}

/** A phrasing needs a cue of this weight to count without help from the catalog. */
export const TELLING = 1;
const COMMON = 0.4;

const PLACEHOLDERS: ReadonlyMap<string, Cue | undefined> = new Map<string, Cue | undefined>([
  ["{name}", undefined],
  ["{topic}", undefined],
  ["{kind}", { weight: TELLING, fits: ({ kind }) => kind !== undefined }],
  ["{kinds}", { weight: 1.5 * TELLING, fits: (token) => token.kind !== undefined && isPlural(token) }],
]);

/** People mix these up freely, and a phrasing that names one means any. */
const INTERCHANGEABLE = [
  ["is", "are", "was", "were"],
  ["do", "does", "did"],
  ["has", "have"],
  ["we", "you", "i", "u"],
];

function cueOf(token: Token): Cue {
  const word = fold(token.text);
  const forms = INTERCHANGEABLE.find((group) => group.includes(word)) ?? [word];
  const fits = (written: string): boolean =>
    isStopWord(word)
      ? forms.includes(written) || (!isStopWord(written) && isTypoOf(written, word))
      : isFormOf(written, word);
  return { weight: isStopWord(word) ? COMMON : TELLING, fits: ({ text }) => fits(fold(text)) };
}

function parsePhrasing({ file }: Skill, intent: Intent, line: string): Phrasing {
  const cues = line.split(/(\{[^{}]*\})/).flatMap((part) => {
    if (!/[{}]/.test(part)) return tokensOf(part).map(cueOf);
    if (PLACEHOLDERS.has(part)) return PLACEHOLDERS.get(part) ?? [];
    throw invalidSkill(
      file,
      `the phrasing "${line}" may only have ${quoteList([...PLACEHOLDERS.keys()], "or")} in braces`,
    );
  });
  return { intent, cues, slot: (["name", "topic"] as const).find((slot) => line.includes(`{${slot}}`)) };
}

/** A skill with neither `metadata.intent` nor `metadata.phrasings` takes no part in routing. */
export function phrasingsOf(skill: Skill): Phrasing[] {
  const { intent: written, phrasings } = skill.metadata ?? {};
  if (written === undefined && phrasings === undefined) return [];
  const intent = intents.find((known) => known === written);
  if (!intent) throw invalidSkill(skill.file, `"metadata.intent" must be ${quoteList(intents, "or")}`);
  const lines = (phrasings ?? "").split("\n").flatMap((line) => line.trim() || []);
  if (lines.length === 0) throw invalidSkill(skill.file, `"metadata.phrasings" must have one phrasing a line`);
  return lines.map((line) => parsePhrasing(skill, intent, line));
}

/** The tokens that the cues match, or `undefined` unless all do. */
export function matchCues({ cues }: Phrasing, tokens: readonly Token[]): Token[] | undefined {
  const matched: Token[] = [];
  for (const token of tokens) if (cues[matched.length]?.fits(token)) matched.push(token);
  return matched.length === cues.length ? matched : undefined;
}
