import type { Block, Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import { lastNameOf, type Phrase, phrasesOf, spanOf } from "../../../sql/phrases/phrase.ts";
import { argumentsOf, bare, columnName, conjunctsOf, MIRRORED, wordsOf } from "../../../sql/phrases/terms.ts";
import { isScalar } from "../know/functions.ts";
import { atFirst, type Draft, type Step } from "./draft.ts";
import { comparisonsOf, operand } from "./lookups.ts";

/** DuckDB counts the boundaries of these between two times, so the counts from a fixed day can be subtracted. */
const COUNTED = /^'(year|quarter|month|day)s?'$/i;

/** A subtraction, or DuckDB's `date_diff` with its unit. */
export interface Difference {
  readonly from: Phrase;
  readonly to: Phrase;
  readonly unit?: string;
}

export function differenceIn(draft: Draft, value: Phrase): Difference | undefined {
  if (value.kind === "call") {
    const [unit, from, to] = argumentsOf(value).map(bare);
    const isKnown = draft.dialect.name === "duckdb" && /^date_?diff$/.test(lastNameOf(value));
    return isKnown && unit && from && to && COUNTED.test(draft.write(unit))
      ? { from, to, unit: draft.write(unit) }
      : undefined;
  }
  const [to, from] = phrasesOf(value).map(bare);
  return wordsOf(value) === "-" && from && to ? { from, to } : undefined;
}

/** Turns a limit on the time between two tables' rows into a comparison with one table on each side. */
export const separateSides: Step = (draft) =>
  atFirst(draft.blocks.all, (block) =>
    atFirst([block.where, ...block.sources.map(({ on }) => on)].flatMap(conjunctsOf), (condition) =>
      separated(draft, block, condition),
    ),
  );

async function separated(draft: Draft, block: Block, condition: Phrase): Promise<Edit[] | undefined> {
  const texts: string[] = [];
  for (const ways of comparisonsOf(condition)) {
    const limit = ways.find(({ right }) => /^\d{1,5}$/.test(draft.write(right)));
    const difference = limit && isScalar(limit.left) && differenceIn(draft, limit.left);
    if (!limit || !difference) return undefined;
    const [from, to] = [await endOf(draft, difference, "from"), await endOf(draft, difference, "to")];
    if (!from || !to || from.source === to.source || from.isDate !== to.isDate) return undefined;
    // The table that is searched stays bare, as a window's order must be.
    const rank = ({ source }: End): number => (block.sources.includes(source) ? spanOf(source.phrase)[0] : -1);
    const count = Number(draft.write(limit.right));
    const moved = ({ text }: End, sign: string): string => (count === 0 ? text : `${text} ${sign} ${count}`);
    texts.push(
      rank(to) > rank(from)
        ? `${to.text} ${limit.operator} ${moved(from, "+")}`
        : `${from.text} ${MIRRORED[limit.operator]} ${moved(to, "-")}`,
    );
  }
  return texts.length > 0 ? [replace(condition, texts.join(" and "))] : undefined;
}

/** One end of a difference, as a value that whole units can be added to. */
interface End {
  readonly source: Source;
  readonly text: string;
  readonly isDate: boolean;
}

async function endOf(draft: Draft, difference: Difference, end: "from" | "to"): Promise<End | undefined> {
  const value = difference[end];
  const [source, other] = draft.sourcesIn(value) ?? [];
  const owner = source && !other && draft.blocks.ownerOf(source);
  if (!source || !owner) return undefined;
  const kind = draft.dialect.kindOf(await draft.typeOf(draft.write(value), owner));
  if (difference.unit === undefined)
    return kind === "date" || isPosition(draft, source, value)
      ? { source, text: operand(draft, value), isDate: kind === "date" }
      : undefined;
  const text = `date_diff(${difference.unit}, date '1970-01-01', ${draft.write(value)})`;
  return /date|timestamp/.test(kind) ? { source, text, isDate: false } : undefined;
}

/** A row's number or rank, which unlike any whole number cannot overflow when a limit is added to it. */
function isPosition({ blocks }: Draft, source: Source, value: Phrase): boolean {
  const made = value.kind === "column" ? blocks.itemOf(source, columnName(value))?.value : undefined;
  return made?.kind === "call" && /^(row_number|(dense_)?rank)$/.test(lastNameOf(made));
}
