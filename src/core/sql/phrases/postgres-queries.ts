import { withinStack } from "../../engines/refusals.ts";
import { Cursor } from "./cursor.ts";
import type { Phrase } from "./phrase.ts";
import { PostgresExpressions } from "./postgres-expressions.ts";
import { postgresTokens } from "./postgres-tokens.ts";
import { JOINS } from "./standard-queries.ts";

const AFTER_ITEMS = /^(from|where|group|order|limit|union|\)|;)$/;

/** Reads one query of PostgreSQL or DuckDB. It accepts more than either does, so it guards nothing. */
export function readPostgresLike(text: string): Phrase {
  const c = new Cursor(text, postgresTokens(text));
  const root = withinStack(() => new PostgresQueries(c).query());
  while (c.accept(";"));
  if (c.peek()) c.fail("the end of the query");
  return root;
}

class PostgresQueries extends PostgresExpressions {
  protected override readonly setQuantifiers = ["all by name", "distinct by name", "by name", "all", "distinct"];
  protected override readonly joins = [...JOINS, ...JOINS.map((join) => `asof ${join}`), "semi join", "anti join"];
  protected override readonly bareJoins = ["cross join", "positional join", ...JOINS.map((join) => `natural ${join}`)];

  protected opensQuery(ahead: number): boolean {
    return /^(select|with|from)$/.test(this.c.key(ahead)) || this.c.sees("values (", ahead);
  }

  protected beforeDefined(): void {
    this.c.accept("materialized", "not materialized");
  }

  protected override order(): boolean {
    const { c } = this;
    const mark = c.mark();
    if (!c.accept("order by all")) return super.order();
    c.accept("asc", "desc");
    c.accept("nulls first", "nulls last");
    return Boolean(c.close("order", mark));
  }

  protected select(): void {
    const { c } = this;
    c.expect("select");
    const mark = c.mark();
    if (c.accept("distinct on")) c.enclosed(() => this.expressions());
    else c.accept("distinct");
    if (c.mark() > mark) c.close("distinct", mark);
    c.accept("all");
    do c.phrase("item", () => this.item());
    while (c.accept(",") && !AFTER_ITEMS.test(c.key()));
    this.from();
    while (this.clause());
  }

  /** EXCLUDE, REPLACE and RENAME each make an `attribute` of the star. */
  protected override star(): void {
    const { c } = this;
    super.star();
    const named = (): void => c.list(() => c.phrase("other", () => this.item()));
    while (/^(exclude|replace|rename)$/.test(c.key())) {
      c.phrase("attribute", () => c.take() && (c.key() === "(" ? c.enclosed(named) : this.primary()));
    }
  }

  protected override group(): void {
    if (!this.c.accept("all")) super.group();
  }

  protected source(): void {
    const { c } = this;
    if (c.key() === "(" && !this.seesNested()) return void c.phrase("join", () => c.enclosed(() => this.joined()));
    const mark = c.mark();
    c.accept("lateral");
    const kind = this.#rows();
    this.names.alias(c, { columns: true });
    c.close(kind, mark);
  }

  #rows(): "derived" | "table" | "function" {
    const { c } = this;
    if (c.key() === "(") {
      this.nested();
      return "derived";
    }
    c.phrase("path", () => this.names.dottedName(c));
    if (c.key() !== "(") return "table";
    this.arguments("");
    c.accept("with ordinality");
    return "function";
  }
}
