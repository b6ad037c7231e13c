import type { Cursor } from "./cursor.ts";
import type { Names } from "./names.ts";

export const FRAME_WORDS = ["between", "and", "unbounded", "preceding", "following", "current row"];

/** The grammar of values and conditions that all engines share. Teradata's guard rests on it: add syntax in a subclass. */
export abstract class StandardExpressions {
  protected readonly c: Cursor;
  protected abstract readonly names: Names;
  /** The operators of values, from the loosest to the tightest. */
  protected abstract readonly ranks: readonly (readonly string[])[];
  protected abstract readonly comparisons: readonly string[];
  /** What may follow IS. */
  protected abstract readonly states: readonly string[];
  /** IN, LIKE and their kind, which NOT may precede. */
  protected abstract readonly matchers: readonly string[];
  protected abstract readonly casts: readonly string[];
  /** Those that take a condition. */
  protected readonly prefixes: readonly string[] = ["not", "exists"];
  protected readonly frameUnits: readonly string[] = ["rows", "range"];
  protected readonly frameWords: readonly string[] = FRAME_WORDS;

  constructor(cursor: Cursor) {
    this.c = cursor;
  }

  /** Whether a query in parentheses comes next. */
  protected abstract seesNested(): boolean;
  protected abstract nested(): void;
  protected abstract seesLiteral(): boolean;
  protected abstract literal(): void;
  protected abstract castTarget(): void;
  /** A column, a call, or a value that only this engine has. */
  protected abstract ownPrimary(): void;
  /** Reads one thing that may follow the value at `mark`, and says whether there was any. */
  protected abstract suffix(mark: number, isEnclosed: boolean): boolean;

  protected expression(): void {
    this.#chain(["or"], () => this.#chain(["and"], () => this.#condition()));
  }

  protected expressions(): void {
    this.c.list(() => this.expression());
  }

  /** An expression that is no condition. */
  protected value(rank = 0): void {
    const operators = this.ranks[rank];
    if (operators) this.#chain(operators, () => this.value(rank + 1));
    else this.#signed();
  }

  protected sortKeys(): void {
    this.c.list(() => {
      this.expression();
      this.c.accept("asc", "desc");
      this.c.accept("nulls first", "nulls last");
    });
  }

  #chain(operators: readonly string[], operand: () => void): void {
    const mark = this.c.mark();
    do operand();
    while (this.c.accept(...operators));
    if (this.c.mark() > mark + 1) this.c.close("operation", mark);
  }

  #condition(): void {
    const { c } = this;
    const mark = c.mark();
    if (c.accept(...this.prefixes)) return void c.phrase("other", () => this.#condition(), mark);
    this.value();
    const quantified = (): void => {
      c.accept("any", "all", "some");
      this.value();
    };
    if (c.accept(...this.comparisons)) c.phrase("operation", quantified, mark);
    else if (c.accept("is not", "is")) {
      if (c.accept("distinct from")) this.value();
      else c.expect(...this.states);
      c.close("other", mark);
    } else if (c.accept("between", "not between")) {
      this.value();
      c.expect("and");
      c.phrase("other", () => this.value(), mark);
    } else if (c.accept(...this.matchers.flatMap((word) => [word, `not ${word}`]))) {
      quantified();
      if (c.accept("escape")) this.value();
      c.close("other", mark);
    }
  }

  #signed(): void {
    const { c } = this;
    const mark = c.mark();
    if (c.accept("+", "-")) return void c.phrase("other", () => this.#signed(), mark);
    const isEnclosed = c.key() === "(";
    this.primary();
    for (let count = 0; this.suffix(mark, isEnclosed); count++) if (count > 100) c.fail("fewer casts in a row");
  }

  protected primary(): void {
    const { c } = this;
    const [key, kind] = [c.key(), c.peek()?.kind];
    if (kind === "parameter") c.phrase("parameter", () => c.take());
    else if (kind === "number") c.phrase("literal", () => c.take());
    else if (this.seesLiteral()) c.phrase("literal", () => this.literal());
    else if (this.seesNested()) c.phrase("other", () => this.nested());
    else if (key === "(") c.phrase("parentheses", () => c.enclosed(() => this.inParentheses()));
    else if (key === "case") c.phrase("other", () => this.#case());
    else if (this.casts.includes(key) && c.key(1) === "(") c.phrase("cast", () => this.#cast());
    else this.ownPrimary();
  }

  /** A bare word that stands for a value, with its precision. */
  protected keyword(): void {
    const { c } = this;
    c.phrase("keyword", () => c.take() && c.key() === "(" && c.peek(1)?.kind === "number" && this.arguments(""));
  }

  protected inParentheses(): void {
    if (this.c.key() !== ")") this.expressions();
  }

  #case(): void {
    const { c } = this;
    c.expect("case");
    if (c.key() !== "when") this.expression();
    while (c.accept("when")) {
      this.expression();
      c.expect("then");
      this.expression();
    }
    if (c.accept("else")) this.expression();
    c.expect("end");
  }

  #cast(): void {
    const { c } = this;
    c.take();
    c.enclosed(() => {
      this.expression();
      c.expect("as");
      this.castTarget();
    });
  }

  /** What follows a function's name. */
  protected call(called: string): void {
    const { c } = this;
    this.arguments(called);
    c.accept("ignore nulls", "respect nulls");
    if (c.accept("within group")) c.enclosed(() => this.window());
    this.over();
  }

  protected over(): void {
    const { c } = this;
    if (c.key() === "over") c.phrase("window", () => c.take() && c.enclosed(() => this.window()));
  }

  protected arguments(called: string): void {
    const { c } = this;
    c.enclosed(() => {
      if (c.key() === ")" || c.accept("*")) return;
      if (called === "extract") {
        this.field();
        c.expect("from");
      } else if (called === "position") {
        this.value();
        c.expect("in");
      } else if (called === "trim") {
        c.accept("both", "leading", "trailing");
        c.accept("from");
      } else c.accept("distinct", "all", "unique");
      c.list(() => this.argument(called));
      if (c.accept("order by")) this.sortKeys();
    });
  }

  /** What EXTRACT takes. */
  protected field(): void {
    this.c.take("word");
  }

  protected argument(called: string): void {
    const { c } = this;
    this.expression();
    if ((called === "trim" || called === "substring") && c.accept("from")) this.value();
    if (called === "substring" && c.accept("for")) this.value();
  }

  protected window(): void {
    const { c } = this;
    if (c.accept("partition by")) this.expressions();
    if (c.accept("order by")) this.sortKeys();
    this.afterSortKeys();
    if (!c.accept(...this.frameUnits)) return;
    while (c.key() !== ")") if (!c.accept(...this.frameWords)) this.value();
  }

  /** What an engine allows in a window in front of the frame. */
  protected afterSortKeys(): void {}
}
