import type { Phrase } from "./phrase.ts";
import { StandardQueries } from "./standard-queries.ts";

/** What every engine but Teradata adds: LIMIT, VALUES, USING, FILTER and named windows. Trino's guard rests on it. */
export abstract class ModernQueries extends StandardQueries {
  protected readonly setOperators = ["union", "intersect", "except"];
  protected override readonly endings = ["order", "limit", "offset", "fetch", ")"];
  protected override readonly frameUnits = ["rows", "range", "groups"];

  protected abstract select(): void;

  query(): Phrase {
    const { c } = this;
    return c.phrase("query", () => {
      this.with();
      this.branches();
      this.order();
      if (/^(limit|offset|fetch)$/.test(c.key())) c.phrase("top", () => this.#limit());
    });
  }

  #limit(): void {
    const { c } = this;
    while (c.accept("limit", "offset", "fetch first", "fetch next")) {
      if (!c.accept("all") && !/^rows?$/.test(c.key())) this.value();
      c.accept("rows", "row", "percent");
      c.accept("only", "with ties");
    }
  }

  protected branch(): void {
    const { c } = this;
    if (c.key() === "(") this.nested();
    else if (c.key() === "values") c.phrase("values", () => c.take() && this.expressions());
    else c.phrase("select", () => this.select());
  }

  protected override item(): void {
    if (this.seesStar()) this.c.phrase("star", () => this.star());
    else super.item();
  }

  protected ownClause(mark: number): void {
    const { c } = this;
    const definition = (): void => {
      this.names.name(c);
      c.expect("as");
      c.phrase("window", () => c.enclosed(() => this.window()));
    };
    if (c.accept("window")) c.phrase("windows", () => c.list(definition), mark);
  }

  protected override joinCondition(): void {
    if (this.c.accept("using")) this.names.nameList(this.c);
    else super.joinCondition();
  }

  protected override over(): void {
    const { c } = this;
    if (c.sees("filter (") && c.take()) {
      c.enclosed(() =>
        c.phrase("filter", () => {
          c.accept("where");
          this.expression();
        }),
      );
    }
    if (c.key() === "over" && c.key(1) !== "(") c.phrase("window", () => c.take() && this.names.name(c));
    else super.over();
  }

  protected override window(): void {
    const { c } = this;
    if (this.names.seesName(c) && c.key() !== "partition" && !this.frameUnits.includes(c.key())) c.take();
    super.window();
  }
}
