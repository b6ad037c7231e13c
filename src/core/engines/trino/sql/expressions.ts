import { ModernQueries } from "../../../sql/phrases/modern-queries.ts";
import { namesBut } from "../../../sql/phrases/names.ts";
import { CLOCK_WORDS, SESSION_WORDS } from "./guard.ts";

/** Trino reserves all of the first list, so no clause can hide in a name. It refuses its other reserved words itself. */
const NAMES = namesBut(
  "select from where group having order union intersect except on join inner left right full outer cross natural " +
    "with when then else end and or not as using into for by case in is between like escape distinct table values " +
    "null true false unnest exists",
  "limit offset fetch window tablesample match_recognize qualify ilike",
);
const UNITS = ["year", "month", "day", "hour", "minute", "second"];
const JSON_CALLS = /^json_(exists|value|query|object|array)$/;
/** Of the clauses of those calls, and of LISTAGG's. */
const OPTION_WORDS = (
  "format json encoding utf8 utf16 utf32 true false unknown error null on empty array object with without " +
  "conditional unconditional wrapper keep omit quotes scalar string absent unique keys overflow count"
).split(" ");

/** Trino's values and conditions, where they are not the standard's. */
export abstract class Expressions extends ModernQueries {
  protected readonly names = NAMES;
  protected readonly ranks = [["||"], ["+", "-"], ["*", "/", "%"]];
  protected readonly comparisons = ["=", "<>", "!=", "<", "<=", ">", ">="];
  protected readonly states = ["null"];
  protected readonly matchers = ["in", "like"];
  protected readonly casts = ["cast", "try_cast"];
  protected override readonly prefixes = ["not"];

  /** Any name in front of a string is its type. */
  protected seesLiteral(): boolean {
    const { c } = this;
    const isLong = c.sees("double precision") || c.sees("interval -") || c.sees("interval +");
    return c.peek(isLong ? 2 : Number(NAMES.seesName(c)))?.kind === "string";
  }

  protected literal(): void {
    const { c } = this;
    const isInterval = c.key() === "interval";
    while (c.take().kind !== "string");
    if (c.accept("uescape")) c.take("string");
    if (isInterval && !this.#units()) c.fail("a unit after the quotes, as in INTERVAL '30' DAY");
  }

  #units(): boolean {
    const found = this.c.accept(...UNITS);
    if (found && this.c.accept("to")) this.c.expect(...UNITS);
    return found;
  }

  protected castTarget(): void {
    this.c.phrase("type", () => this.#type());
  }

  #type(): void {
    const { c } = this;
    if (c.accept("row (")) {
      c.list(() => {
        const isNamed = NAMES.seesName(c, 1) && !c.sees("double precision") && !c.sees("without time", 1);
        if (isNamed && !(c.key() === "interval" && UNITS.includes(c.key(1)))) NAMES.name(c);
        this.castTarget();
      });
      c.expect(")");
    } else if (c.accept("array <", "map <")) {
      c.list(() => this.castTarget());
      c.expect(">");
    } else if (c.accept("interval")) this.#units();
    else if (!c.accept("double precision")) {
      NAMES.name(c);
      if (c.key() === "(") c.enclosed(() => c.list(() => (c.peek()?.kind === "number" ? c.take() : this.castTarget())));
      c.accept("with time zone", "without time zone");
    }
    while (c.accept("array"));
  }

  protected suffix(mark: number): boolean {
    const { c } = this;
    if (c.accept("at time zone")) c.phrase("other", () => this.primary(), mark);
    else if (c.accept("[")) c.phrase("other", () => this.#elements(), mark);
    else if (c.accept(".")) c.phrase("other", () => c.accept("*") || NAMES.name(c), mark);
    else return false;
    return true;
  }

  #elements(): void {
    if (this.c.key() !== "]") this.expressions();
    this.c.expect("]");
  }

  protected ownPrimary(): void {
    const { c } = this;
    const [key, mark] = [c.key(), c.mark()];
    if (/^(null|true|false)$/.test(key) || CLOCK_WORDS.test(key) || SESSION_WORDS.test(key)) this.keyword();
    else if (c.accept("array [")) c.phrase("other", () => this.#elements(), mark);
    else if (c.accept("exists")) c.phrase("other", () => c.phrase("other", () => this.nested()), mark);
    else if (NAMES.seesName(c, 1) && c.key(2) === "(" && c.accept("running", "final")) {
      c.phrase("other", () => this.#named(), mark);
    } else this.#named();
  }

  /** A column, with any fields of it, or a call. */
  #named(): void {
    const { c } = this;
    const [first, mark] = [c.key(), c.mark()];
    if (first === "?") c.refuse("the only parameters are $at and $previous");
    if (first === "interval" && c.peek(1)?.kind === "number") c.refuse("write the number in quotes: INTERVAL '30' DAY");
    if (!NAMES.seesName(c)) c.fail("a value");
    NAMES.dottedName(c);
    if (c.key() !== "(") return void c.close("column", mark);
    c.close("path", mark);
    c.phrase("call", () => this.call(first), mark);
  }

  protected override argument(called: string): void {
    const { c } = this;
    if (c.key(1) === "=>" && c.take("word")) c.take();
    if (c.key(c.key() === "(" ? c.past(0) : 1) === "->") c.phrase("lambda", () => this.#lambda());
    else if (called === "normalize" && c.key(1) === ")" && /^nfk?[cd]$/.test(c.key())) c.take();
    else if (called === "listagg" || JSON_CALLS.test(called)) this.#withOptions();
    else super.argument(called);
  }

  #lambda(): void {
    const { c } = this;
    if (c.key() === "(") NAMES.nameList(c);
    else c.phrase("names", () => NAMES.name(c));
    c.expect("->");
    this.expression();
  }

  #withOptions(): void {
    const { c } = this;
    if (c.key(1) !== "value" && (NAMES.seesName(c, 1) || c.peek(1)?.kind === "string")) c.accept("key");
    if (c.key() !== "returning") this.expression();
    for (;;) {
      if (c.accept("returning")) this.castTarget();
      else if (c.accept("passing", "default", "value", ":")) this.expression();
      else if (c.accept("as")) NAMES.name(c);
      else if (c.accept("truncate")) {
        if (c.peek()?.kind === "string") this.primary();
      } else if (!c.accept(...OPTION_WORDS)) return;
    }
  }
}
