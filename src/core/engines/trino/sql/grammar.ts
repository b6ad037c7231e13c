import { notAllowed, notOneSelect, writesInWith } from "../../refusals.ts";
import { Expressions } from "./expressions.ts";
import { checkTableFunction } from "./guard.ts";

const WRITES = /^(insert|update|delete|merge)$/;
const ROWS_PER_MATCH = ["one row per match", "all rows per match"];
const EMPTY_MATCHES = ["show empty matches", "omit empty matches", "with unmatched rows"];
const PATTERN_SYMBOLS = "( ) | ^ $ * + ? { } , -".split(" ");

/** The grammar of Trino's SELECT. What it does not know it refuses, so nothing is read unseen. */
export class Grammar extends Expressions {
  protected opensQuery(ahead: number): boolean {
    const key = this.c.key(ahead);
    return /^(select|with|values)$/.test(key) || (key === "table" && this.c.key(ahead + 1) !== "(");
  }

  protected override with(): void {
    const { c } = this;
    if ((c.sees("with function") || c.sees("with session")) && this.names.seesName(c, 2)) {
      const what = `WITH ${c.key(1).toUpperCase()}`;
      throw notAllowed(`${what} stands only at the start of a statement, and this SQL runs inside another. Remove it.`);
    }
    super.with();
  }

  protected beforeDefined(): void {
    if (WRITES.test(this.c.key(1))) throw writesInWith();
  }

  protected select(): void {
    const { c } = this;
    if (WRITES.test(c.key())) throw notOneSelect();
    if (c.key() === "table") c.refuse("write SELECT * FROM in place of TABLE");
    c.expect("select");
    if (c.key() === "distinct") c.phrase("distinct", () => c.take());
    else c.accept("all");
    this.items();
    if (c.key() === "into") throw notAllowed("SELECT INTO stores its result. Only reading is allowed here.");
    this.from();
    while (this.clause());
  }

  protected override item(): void {
    const { c } = this;
    if (this.seesStar()) c.phrase("star", () => this.star());
    else this.expression();
    if (c.sees("as (") && c.take()) this.names.nameList(c);
    else this.names.alias(c);
  }

  protected override clause(): boolean {
    const { c } = this;
    if (c.key() === "qualify") c.refuse("Trino has no QUALIFY (filter on the window function in a query around this)");
    if (c.key() === "ilike") c.refuse("Trino has no ILIKE (write lower(x) like …)");
    return super.clause();
  }

  protected override group(): void {
    const { c } = this;
    if (c.sees("all") && c.wouldRead(() => !c.peek() || /^(\)|;|having|order|limit|union)$/.test(c.key()), 1)) {
      c.refuse("Trino has no GROUP BY ALL (list the keys, or their positions)");
    }
    const mark = c.mark();
    if (c.accept("auto")) c.refuse("list the keys, or their positions, in place of AUTO");
    // As a key of its own, it counts in a query's shape.
    if (c.accept("distinct", "all")) c.close("other", mark);
    super.group();
  }

  protected source(): void {
    const { c } = this;
    const mark = c.mark();
    const kind = this.#rows();
    const isBare = c.mark();
    this.names.alias(c, { columns: true });
    if (c.key() !== "match_recognize") this.#sample();
    // Under an alias, a join shows none of its tables.
    c.close(kind === "join" && c.mark() > isBare ? "operator" : kind, mark);
    if (c.accept("match_recognize")) c.phrase("pivot", () => this.#matches(), mark);
  }

  #rows(): "table" | "derived" | "function" | "join" {
    const { c } = this;
    if (this.seesNested() || (c.sees("lateral (") && c.take())) {
      this.nested();
      return "derived";
    }
    if (c.key() === "(") {
      c.enclosed(() => this.joined());
      return "join";
    }
    if (c.key() === "unnest") {
      c.phrase("path", () => c.take());
      c.enclosed(() => this.expressions());
      c.accept("with ordinality");
      return "function";
    }
    if (c.accept("table (")) {
      checkTableFunction(c.phrase("path", () => this.names.dottedName(c)));
      this.arguments("");
      c.expect(")");
      return "function";
    }
    if (c.peek()?.kind === "string") {
      throw notAllowed("SQL cannot read files. Load the file first with: almanac source load.");
    }
    const path = c.phrase("path", () => this.names.dottedName(c));
    if (c.key() === "(") checkTableFunction(path);
    if (c.sees("for version") || c.sees("for timestamp")) {
      throw notAllowed(
        `FOR ${c.key(1).toUpperCase()} AS OF reads another state of the table than the one that runs are checked against. Give the source a time column, or store that state in a table.`,
      );
    }
    return "table";
  }

  #sample(): void {
    const { c } = this;
    const mark = c.mark();
    if (c.accept("tablesample bernoulli", "tablesample system")) {
      c.phrase("sample", () => c.enclosed(() => this.expression()), mark);
    }
  }

  /** MATCH_RECOGNIZE: its keys are `groups`, its measures are `item`s, and its definitions are `filter`s. */
  #matches(): void {
    const { c, names } = this;
    c.enclosed(() => {
      if (c.accept("partition by")) c.phrase("groups", () => this.expressions());
      this.order();
      if (c.accept("measures")) this.items();
      if (c.accept(...ROWS_PER_MATCH)) c.accept(...EMPTY_MATCHES);
      if (c.accept("after match skip") && !c.accept("to next row", "past last row")) {
        c.expect("to first", "to last", "to");
        names.name(c);
      }
      c.accept("initial", "seek");
      c.expect("pattern");
      this.#pattern();
      if (c.accept("subset")) c.list(() => this.#variable("=", () => this.#pattern()));
      c.expect("define");
      c.list(() => this.#variable("as", () => c.phrase("filter", () => this.expression())));
    });
    names.alias(c, { columns: true });
    this.#sample();
  }

  #variable(link: string, meaning: () => void): void {
    this.c.phrase("attribute", () => this.names.name(this.c));
    this.c.expect(link);
    meaning();
  }

  #pattern(): void {
    const { c } = this;
    if (c.key() !== "(") c.fail('"("');
    for (let left = c.past(0); left > 0; left--) {
      if (c.peek()?.kind === "number") c.take();
      else if (c.accept(...PATTERN_SYMBOLS)) continue;
      else c.phrase("attribute", () => this.names.name(c));
    }
  }
}
