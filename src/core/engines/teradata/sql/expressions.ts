import { StandardQueries } from "../../../sql/phrases/standard-queries.ts";
import { alias, CLOCK_WORDS, dottedName, FUNCTION_DATABASES, NAMES, name, SESSION_WORDS, seesName } from "./names.ts";
import { castTarget, conversion, intervalUnits, opensWithType, UNITS } from "./types.ts";

const CONSTANTS = /^(null|until_changed|until_closed|sampleid)$/;
/** `last_day(date)` is a call on today's date, while `sold_at (date)` is a cast. */
const TAKES_DATE =
  /^(last_day|trunc|round|to_char|trim|year|month|week|day|hour|minute|second|min|max|count|next|prior|period|hashrow|typeof|type|td_\w+|\w+_of_(week|month|quarter|year|calendar)|dayof(week|month))$/;

const COMPARISONS = "= <> ^= != < <= > >= eq ne lt le gt ge overlaps contains meets precedes succeeds equals"
  .split(" ")
  .concat("immediately precedes", "immediately succeeds");
/** From the loosest to the tightest. */
const RANKS = [["p_intersect", "ldiff", "rdiff", "p_normalize"], ["||"], ["+", "-"], ["*", "/", "mod"], ["**"]];

/** Teradata's values and conditions, where they are not the standard's. */
export abstract class Expressions extends StandardQueries {
  protected readonly names = NAMES;
  protected readonly ranks = RANKS;
  protected readonly comparisons = [...COMPARISONS, "not ="];
  protected readonly states = ["null", "until_changed", "until_closed"];
  protected readonly matchers = ["in", "like"];
  protected readonly casts = ["cast", "trycast"];

  protected castTarget(): void {
    const { c } = this;
    castTarget(c);
    if (!c.accept("at local", "at source time zone", "at source") && c.accept("at time zone", "at")) this.#zone();
  }

  protected ownPrimary(): void {
    const { c } = this;
    const key = c.key();
    if (CONSTANTS.test(key) || ((CLOCK_WORDS.test(key) || SESSION_WORDS.test(key)) && c.key(1) !== ".")) this.keyword();
    else this.#named();
  }

  protected override afterSortKeys(): void {
    if (this.c.accept("reset when")) this.expression();
  }

  protected suffix(mark: number, isEnclosed: boolean): boolean {
    const { c } = this;
    const seesUnits = UNITS.includes(c.key()) && (isEnclosed || c.key(1) === "(" || c.key(1) === "to");
    if (c.wouldRead(() => conversion(c))) c.phrase("conversion", () => conversion(c), mark);
    else if (seesUnits) c.phrase("conversion", () => c.phrase("type", () => intervalUnits(c)), mark);
    else if (c.accept("at local", "at source time zone", "at source")) c.close("other", mark);
    else if (c.accept("at time zone", "at")) c.phrase("other", () => this.#zone(), mark);
    else if (c.accept("[")) {
      this.value();
      c.phrase("other", () => c.expect("]"), mark);
    } else if (c.key() === "." && c.key(2) === "(" && c.accept(".")) {
      c.phrase("path", () => name(c));
      c.phrase("method", () => this.arguments(""), mark);
    } else return false;
    return true;
  }

  #zone(): void {
    this.c.accept("+", "-");
    this.primary();
  }

  protected seesLiteral(): boolean {
    const { c } = this;
    if (c.key() === "interval") return c.peek(/^[+-]$/.test(c.key(1)) ? 2 : 1)?.kind === "string";
    return (
      c.peek(/^(date|time|timestamp|period|_(latin|unicode|kanjisjis|graphic))$/.test(c.key()) ? 1 : 0)?.kind ===
      "string"
    );
  }

  protected literal(): void {
    const { c } = this;
    const isInterval = c.key() === "interval";
    while (c.peek()?.kind !== "string") c.take();
    while (c.peek()?.kind === "string") c.take();
    if (c.accept("uescape")) c.take("string");
    if (isInterval && !intervalUnits(c)) c.fail("a unit after the quotes, as in INTERVAL '30' DAY");
  }

  protected override inParentheses(): void {
    super.inParentheses();
    if (this.c.accept("returns")) castTarget(this.c);
  }

  /** A column, a call, or a method of a column. */
  #named(): void {
    const { c } = this;
    const mark = c.mark();
    if (c.key() === "new" && seesName(c, 1)) c.take();
    const isKeyword = /^(left|right|end)$/.test(c.key()) && c.key(1) === "(";
    if (!isKeyword && !seesName(c)) c.fail("a value");
    let length = 1;
    while (c.key(length) === "." && seesName(c, length + 1)) length += 2;
    const last = c.key(length - 1);
    const isBuiltIn = length === 1 || (length === 3 && FUNCTION_DATABASES.test(c.key()));
    const readsClock = isBuiltIn && TAKES_DATE.test(last) && (c.sees("( date )", length) || c.sees("( time )", length));
    // A cast of `sales.x` must never pass for a call, which would hide that it names a table.
    const isCast = c.wouldRead(() => (isBuiltIn ? conversion(c) : opensWithType(c)), length);
    const isCall = c.key(length) === "(" && (readsClock || !isCast);
    if (!isCall || length > 3) {
      for (let left = isCall ? length - 2 : length; left > 0; left--) c.take();
      return void c.close("column", mark);
    }
    c.phrase("path", () => (isKeyword ? c.take() : dottedName(c)));
    c.phrase("call", () => this.call(last), mark);
  }

  protected override argument(called: string): void {
    const { c } = this;
    super.argument(called);
    if (called.startsWith("translate") && c.accept("using") && c.take("word")) c.accept("with error");
    if (c.key() === "as") alias(c);
    c.accept("asc", "desc", "ignore nulls", "respect nulls");
  }
}
