import type { Phrase } from "../../../sql/phrases/phrase.ts";
import { notAllowed, notOneSelect, writesInWith } from "../../refusals.ts";
import { Expressions } from "./expressions.ts";
import { checkOperator, checkOption, checkTableFunction } from "./guard.ts";
import { alias, dottedName, name, seesName } from "./names.ts";
import { castTarget } from "./types.ts";

const DIMENSIONS = ["validtime", "transactiontime"];
const WRITES = /^(insert|ins|update|upd|delete|del|merge)$/;

/** The grammar of Teradata's SELECT. What it does not know it refuses, so nothing is read unseen. */
export class Grammar extends Expressions {
  protected readonly setOperators = ["union", "intersect", "except", "minus"];

  query(): Phrase {
    const { c } = this;
    return c.phrase("query", () => {
      this.#temporal();
      this.with();
      this.#temporal();
      this.branches();
      this.order();
      if (/^(limit|offset|fetch)$/.test(c.key())) {
        c.refuse(`Teradata has no ${c.key().toUpperCase()} (write SELECT TOP n, or QUALIFY with row_number())`);
      }
    });
  }

  protected opensQuery(ahead: number): boolean {
    return /^(select|sel|with)$/.test(this.c.key(ahead)) || this.#seesTemporal(ahead);
  }

  protected beforeDefined(): void {
    if (WRITES.test(this.c.key(1))) throw writesInWith();
  }

  protected override item(): void {
    const { c } = this;
    if (this.seesStar()) return void c.phrase("star", () => this.star());
    super.item();
    const mark = c.mark();
    if (c.accept("title")) c.phrase("attribute", () => c.take("string"), mark);
  }

  protected ownClause(mark: number): void {
    const { c } = this;
    if (c.accept("sample")) c.phrase("sample", () => this.#sample(), mark);
    else if (c.accept("expand on")) c.phrase("expand", () => this.#expand(), mark);
  }

  protected override joinCondition(): void {
    if (this.c.key() === "using") this.c.refuse("Teradata has no JOIN … USING (write ON a.key = b.key)");
    super.joinCondition();
  }

  #seesTemporal(ahead = 0): boolean {
    const { c } = this;
    if (/^(current|sequenced|nonsequenced)$/.test(c.key(ahead))) return DIMENSIONS.includes(c.key(ahead + 1));
    const isDimension = DIMENSIONS.includes(c.key(ahead));
    return (
      c.sees("as of", ahead + Number(isDimension)) || (isDimension && /^(select|sel|period)$/.test(c.key(ahead + 1)))
    );
  }

  /** In front of a query: `CURRENT VALIDTIME`, `VALIDTIME AS OF x`, `SEQUENCED VALIDTIME period` and so on. */
  #temporal(): void {
    const { c } = this;
    if (!this.#seesTemporal()) return;
    c.phrase("temporal", () => {
      do {
        c.accept("current", "sequenced", "nonsequenced");
        c.accept(...DIMENSIONS);
        if (c.accept("as of") || c.key() === "period") this.value();
      } while (c.accept("and"));
    });
  }

  /** After a table: `CURRENT VALIDTIME`, `AS OF x`, `FOR VALIDTIME AS OF x` and the standard's other forms. */
  #tableTime(): void {
    const { c } = this;
    const mark = c.mark();
    const seesMore = (): boolean => c.key() === "and" && this.#seesTemporal(1);
    do {
      if (c.accept(...DIMENSIONS.flatMap((word) => [`current ${word}`, `nonsequenced ${word}`]))) continue;
      const isRange = c.accept(...[...DIMENSIONS, "system_time"].map((word) => `for ${word}`));
      if (!isRange && !c.accept(...DIMENSIONS) && !c.sees("as of")) break;
      c.expect("as of", "between", "from", "contained in");
      this.value();
      if (isRange && !seesMore() && c.accept("and", "to")) this.value();
    } while (c.sees("for system_time") || c.sees("for validtime") || (seesMore() && c.accept("and")));
    if (c.mark() > mark) c.close("temporal", mark);
  }

  /** @param takesOrder - After the last branch of a set operation, ORDER BY is the whole's. */
  protected branch(takesOrder: boolean): void {
    const { c } = this;
    if (c.key() === "(") return this.nested();
    if (WRITES.test(c.key())) throw notOneSelect();
    c.phrase("select", () => {
      if (!c.accept("select", "sel")) c.fail("SELECT");
      if (c.sees("and consume")) throw notAllowed("SELECT AND CONSUME deletes the row. Only reading is allowed here.");
      const mark = c.mark();
      if (c.accept("normalize")) c.accept("on meets or overlaps", "on overlaps or meets", "on overlaps");
      else c.accept("distinct");
      if (c.mark() > mark) c.close("distinct", mark);
      c.accept("all");
      if (c.key() === "top") c.phrase("top", () => this.#top());
      this.items();
      if (c.key() === "into") throw notAllowed("SELECT INTO stores its result. Only reading is allowed here.");
      this.from();
      // Teradata takes these in any order.
      while (this.clause() || (takesOrder && this.order()));
    });
  }

  #top(): void {
    this.c.expect("top");
    this.c.take("number");
    this.c.accept("percent");
    this.c.accept("with ties");
  }

  #sample(): void {
    const { c } = this;
    const sizes = (): void => c.list(() => c.take("number"));
    c.accept("with replacement");
    c.accept("randomized allocation");
    if (c.key() !== "when") return sizes();
    while (c.accept("when")) {
      this.expression();
      c.expect("then");
      sizes();
    }
    if (c.accept("else")) sizes();
    c.expect("end");
  }

  #expand(): void {
    const { c } = this;
    this.value();
    alias(c);
    if (c.accept("by anchor period", "by anchor")) {
      c.take("word");
      if (c.accept("at")) this.value();
    } else if (c.accept("by")) this.value();
    if (c.accept("for")) this.value();
  }

  protected source(): void {
    const { c } = this;
    const mark = c.mark();
    if (c.key() === "(" && !this.seesNested()) c.phrase("join", () => c.enclosed(() => this.joined()));
    else if (c.sees("table (")) c.phrase("function", () => this.#tableFunction());
    else if (seesName(c) && c.key(c.key(1) === "." ? 3 : 1) === "(") c.phrase("operator", () => this.#operator());
    else this.#table();
    if (c.accept("pivot", "unpivot")) c.phrase("pivot", () => this.#pivot(), mark);
  }

  #table(): void {
    const { c } = this;
    const isDerived = c.key() === "(";
    c.phrase(isDerived ? "derived" : "table", () => {
      if (isDerived) this.nested();
      else c.phrase("path", () => dottedName(c));
      this.#tableTime();
      alias(c, { columns: true });
      if (isDerived) this.#tableTime();
    });
  }

  #tableFunction(): void {
    const { c } = this;
    c.expect("table");
    c.enclosed(() => {
      checkTableFunction(c.phrase("path", () => dottedName(c)));
      this.arguments("");
      if (!c.accept("returns")) return;
      c.enclosed(() =>
        c.list(() => {
          c.phrase("names", () => name(c));
          castTarget(c);
        }),
      );
    });
    this.#distribution();
    alias(c, { columns: true });
  }

  #operator(): void {
    const { c } = this;
    checkOperator(c.phrase("path", () => dottedName(c)));
    c.enclosed(() => {
      do {
        c.phrase("input", () => {
          c.expect("on");
          this.#table();
          this.#distribution("order by");
        });
      } while (c.key() === "on");
      if (c.key() === "out") throw notAllowed("OUT TABLE makes a table. Only reading is allowed here.");
      c.accept("using");
      while (c.key() !== ")") {
        checkOption(c.take("word"));
        if (this.seesNested()) this.nested();
        else this.arguments("");
      }
    });
    alias(c, { columns: true });
  }

  #distribution(...others: string[]): void {
    const { c } = this;
    for (;;) {
      if (c.accept("partition by any", "dimension")) continue;
      if (!c.accept("partition by", "hash by", "local order by", ...others)) return;
      this.sortKeys();
    }
  }

  #pivot(): void {
    const { c } = this;
    const named = (): void => {
      this.value();
      if (c.sees("as") && c.peek(1)?.kind === "string") c.phrase("literal", () => c.take() && c.take());
      else alias(c);
    };
    c.accept("include nulls", "exclude nulls");
    c.enclosed(() => {
      c.list(named);
      c.expect("for");
      this.value();
      c.expect("in");
      if (this.seesNested()) this.nested();
      else c.enclosed(() => c.list(named));
    });
    alias(c, { columns: true });
  }
}
