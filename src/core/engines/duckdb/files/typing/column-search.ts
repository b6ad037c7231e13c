import { uniqueBy } from "../../../../../kernel/collections.ts";
import type { FileOptions } from "../../../../files/formats.ts";
import { raw, type Sql, sql } from "../../../../sql/fragment.ts";
import { type Dialect, isNumeric } from "../../../dialect.ts";
import { cell, type RawColumn } from "../raw-table.ts";
import type { Expectation } from "./expectations.ts";
import { declaredNumbers, inferredNumbers } from "./numbers.ts";
import { isBlankWord, matcher, type Spelling } from "./spelling.ts";
import { asType, timeSpellings } from "./times.ts";

/** A column in which nothing is written but blanks. */
export const NO_VALUES: Spelling = { type: "VARCHAR", pattern: "", convert: (text) => text, keeps: () => sql`true` };

function castTo(type: string, pattern: string): Spelling {
  return { type, pattern, convert: (text) => sql`try_cast(trim(${text}) as ${raw(type)})` };
}

/**
 * Narrows down how one column of text is spelled. The values seen so far propose spellings; a scan of all rows then
 * either confirms one or yields a value that refutes it, and that value helps to propose the next.
 */
export class ColumnSearch {
  readonly column: RawColumn;
  readonly expectation: Expectation;
  readonly text: Sql;
  readonly #dialect: Dialect;
  readonly #options: FileOptions;
  readonly #seen: string[] = [];
  readonly #verdicts = new Map<string, boolean>();
  #contenders: Spelling[] | undefined;

  constructor(dialect: Dialect, column: RawColumn, index: number, expectation: Expectation, options: FileOptions) {
    this.column = column;
    this.expectation = expectation;
    this.text = column.holds === "typed" ? sql`cast(${cell(index)} as varchar)` : cell(index);
    this.#dialect = dialect;
    this.#options = options;
  }

  see(text: string): void {
    if (!isBlankWord(text)) this.#seen.push(text);
    this.#contenders = undefined;
  }

  /** @param misfit - A value that refutes the spelling, if the scan found one. */
  judge(spelling: Spelling, misfit: string | undefined): void {
    this.#verdicts.set(keyOf(spelling), misfit === undefined);
    if (misfit !== undefined) this.see(misfit);
  }

  /** The best spelling that is not refuted, then the best of each other convention. None: the column is text. */
  get contenders(): Spelling[] {
    if (this.#contenders) return this.#contenders;
    const standing = (spelling: Spelling): boolean => {
      if (this.#verdicts.get(keyOf(spelling)) === false) return false;
      const pattern = matcher(spelling.pattern);
      return this.#seen.every((text) => pattern.test(text));
    };
    const candidates = this.#candidates();
    const best = candidates.find(standing);
    const rivals = best?.convention ? candidates.filter((rival) => rival.convention && standing(rival)) : [];
    this.#contenders = uniqueBy(best ? [best, ...rivals] : [], ({ convention }) => convention);
    return this.#contenders;
  }

  get unconfirmed(): Spelling[] {
    return this.contenders.filter((spelling) => !this.#verdicts.has(keyOf(spelling)));
  }

  /** The spellings of the expected type, the one that suits most of the values seen first. */
  get nearest(): Spelling[] {
    const suited = (spelling: Spelling): number => {
      const pattern = matcher(spelling.pattern);
      return this.#seen.filter((text) => pattern.test(text)).length;
    };
    const { type } = this.expectation;
    return this.#candidates()
      .filter((spelling) => spelling !== NO_VALUES && (type === undefined || spelling.type === type))
      .toSorted((a, b) => suited(b) - suited(a));
  }

  #candidates(): Spelling[] {
    const { type, forced, isTime } = this.expectation;
    const options = this.#options;
    if (type === undefined) {
      const times = timeSpellings(isTime, options);
      if (isTime || this.column.holds === "strings") return [NO_VALUES, ...times];
      return [NO_VALUES, ...inferredNumbers(this.#seen, options), castTo("BOOLEAN", "true|false"), ...times];
    }
    const kind = this.#dialect.kindOf(type);
    if (kind === "text") return [{ ...NO_VALUES, type, pattern: String.raw`[\s\S]*` }];
    if (isNumeric(kind)) return declaredNumbers(type, forced, options);
    if (kind === "date" || kind === "timestamp") return timeSpellings(true, options).map((time) => asType(time, type));
    return [castTo(type, kind === "boolean" ? "true|false|yes|no|[tfyn01]" : String.raw`[[{\w][\s\S]*`)];
  }
}

function keyOf({ type, convention, pattern }: Spelling): string {
  return `${type} ${convention} ${pattern}`;
}
