import { ModernQueries } from "./modern-queries.ts";
import { namesBut } from "./names.ts";
import { FRAME_WORDS } from "./standard-expressions.ts";

const NAMES = namesBut(
  "select from where group having qualify order union intersect except on join inner left right full outer cross with " +
    "when then else end and or not as using into for case in is like ilike distinct all table null limit offset fetch " +
    "window lateral natural true false",
  "asof semi anti positional pivot unpivot tablesample between at collate isnull notnull similar glob over filter",
);
const KEYWORDS =
  /^(null|true|false|current_(date|time|timestamp|user|role|schema|catalog)|localtime(stamp)?|(session_)?user)$/;
const UNIT = /^((year|quarter|month|week|day|hour|minute|(milli|micro)?second|decade)s?|century|centuries)$/;
const TYPED = /^(date|time|timestamp|datetime|timestamptz|timetz|numeric|decimal|text|varchar|uuid|jsonb?|boolean)$/;
const ZONES = ["with time zone", "without time zone"];
const EXCLUSIONS = ["exclude current row", "exclude group", "exclude ties", "exclude no others"];

/** The values and conditions of PostgreSQL, and of DuckDB, whose grammar grew from it. */
export abstract class PostgresExpressions extends ModernQueries {
  protected readonly names = NAMES;
  protected readonly ranks = [
    "|| -> ->> #> #>> @> <@ && & | << >> ~ ~* !~ !~*".split(" "),
    ["+", "-"],
    ["*", "/", "//", "%"],
    ["^", "**"],
  ];
  protected readonly comparisons = ["=", "==", "<>", "!=", "<", "<=", ">", ">=", "overlaps"];
  protected readonly states = ["null", "true", "false", "unknown"];
  protected readonly matchers = ["in", "like", "ilike", "similar to", "glob"];
  protected readonly casts = ["cast", "try_cast"];
  protected override readonly prefixes = ["not"];
  protected override readonly frameWords = [...FRAME_WORDS, ...EXCLUSIONS];

  protected seesLiteral(): boolean {
    const { c } = this;
    if (c.key() === "interval" && c.peek(1)?.kind === "number") return true;
    const isTyped = c.key() === "interval" || TYPED.test(c.key());
    return c.peek(isTyped ? (ZONES.some((zone) => c.sees(zone, 1)) ? 4 : 1) : 0)?.kind === "string";
  }

  protected literal(): void {
    const { c } = this;
    const isInterval = c.key() === "interval";
    while (c.peek()?.kind === "word") c.take();
    c.take();
    if (isInterval) this.#units();
  }

  #units(): void {
    const { c } = this;
    if (UNIT.test(c.key()) && c.take() && c.key() === "to" && UNIT.test(c.key(1))) c.accept(`to ${c.key(1)}`);
  }

  protected castTarget(): void {
    const { c } = this;
    c.phrase("type", () => {
      if (c.accept("interval")) this.#units();
      else if (!c.accept("double precision", "character varying")) NAMES.dottedName(c);
      if (c.key() === "(") for (let left = c.past(0); left > 0; left--) c.take();
      c.accept(...ZONES);
      while (c.accept("[ ]"));
    });
  }

  protected suffix(mark: number): boolean {
    const { c } = this;
    if (c.accept("::")) c.phrase("conversion", () => this.castTarget(), mark);
    else if (c.accept("at time zone")) c.phrase("other", () => this.#zone(), mark);
    else if (c.accept("collate")) c.phrase("other", () => NAMES.dottedName(c), mark);
    else if (c.accept("[")) c.phrase("other", () => this.#elements("]"), mark);
    else if (c.key(2) === "(" && c.accept(".")) {
      c.phrase("path", () => NAMES.name(c));
      c.phrase("method", () => this.arguments(""), mark);
    } else if (c.accept(".")) c.phrase("other", () => NAMES.name(c), mark);
    else return false;
    return true;
  }

  #zone(): void {
    const mark = this.c.mark();
    this.primary();
    while (this.c.key() === "::") this.suffix(mark);
  }

  /** Of a list, or the bounds of a slice. */
  #elements(closer: string): void {
    const { c } = this;
    while (!c.accept(closer)) {
      if (c.accept(",", ":")) continue;
      this.expression();
      if (![",", ":", closer].includes(c.key())) c.fail(closer);
    }
  }

  #struct(): void {
    const { c } = this;
    c.list(() => {
      c.take();
      c.expect(":");
      this.expression();
    });
    c.expect("}");
  }

  protected ownPrimary(): void {
    const { c } = this;
    const mark = c.mark();
    if (KEYWORDS.test(c.key()) && c.key(1) !== ".") this.keyword();
    else if (c.accept("[", "array [")) c.phrase("other", () => this.#elements("]"), mark);
    else if (c.accept("{")) c.phrase("other", () => this.#struct(), mark);
    else if (c.key(1) === "(" && c.accept("exists", "array")) c.phrase("other", () => this.primary(), mark);
    else if (c.key(1) === "(" && c.accept("interval")) {
      this.primary();
      c.phrase("other", () => this.#units(), mark);
    } else this.#named();
  }

  /** A column or a call. `a.f()` is taken for a function in a schema, though DuckDB may mean a method of a column. */
  #named(): void {
    const { c } = this;
    const mark = c.mark();
    if (!(/^(left|right)$/.test(c.key()) && c.key(1) === "(") && !NAMES.seesName(c)) c.fail("a value");
    // Its columns are picked by a pattern, so nobody could tell which the query reads.
    if (c.sees("columns (")) c.refuse("COLUMNS is not followed");
    let last = c.take();
    while (c.accept(".")) last = c.take(c.peek()?.kind === "quoted" ? "quoted" : "word");
    if (c.key() !== "(") return void c.close("column", mark);
    c.close("path", mark);
    c.phrase("call", () => this.call(last.key), mark);
  }

  protected override field(): void {
    this.c.take();
  }

  protected override argument(called: string): void {
    const { c } = this;
    if (c.key(1) === ":=" || c.key(1) === "=>") c.accept(`${c.key()} ${c.key(1)}`);
    if (this.#seesLambda(called)) c.phrase("lambda", () => this.#lambda());
    else super.argument(called);
    c.accept("ignore nulls", "respect nulls");
  }

  /** `x -> 'a'` reads JSON, unless the function is one of lists. */
  #seesLambda(called: string): boolean {
    const { c } = this;
    if (c.key() === "lambda" && NAMES.seesName(c, 1)) return true;
    return /^(list_|array_|apply$|filter$|reduce$)/.test(called) && c.key(c.key() === "(" ? c.past(0) : 1) === "->";
  }

  #lambda(): void {
    const { c } = this;
    c.accept("lambda");
    if (c.key() === "(") NAMES.nameList(c);
    else c.phrase("names", () => c.list(() => NAMES.name(c)));
    c.expect("->", ":");
    this.expression();
  }
}
