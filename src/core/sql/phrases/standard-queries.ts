import type { Phrase } from "./phrase.ts";
import { StandardExpressions } from "./standard-expressions.ts";

const SIDES = ["", "inner ", "left ", "right ", "full ", "left outer ", "right outer ", "full outer "];
export const JOINS = SIDES.map((side) => `${side}join`);

/** The grammar of SELECT that all engines share. Teradata's guard rests on it: add syntax in a subclass. */
export abstract class StandardQueries extends StandardExpressions {
  protected abstract readonly setOperators: readonly string[];
  protected readonly setQuantifiers: readonly string[] = ["all", "distinct"];
  protected readonly joins: readonly string[] = JOINS;
  /** Those without a condition. */
  protected readonly bareJoins: readonly string[] = ["cross join"];
  /** What may follow the last branch of a query. */
  protected readonly endings: readonly string[] = ["order", ")"];

  abstract query(): Phrase;
  protected abstract opensQuery(ahead: number): boolean;
  /** Between the AS of a definition and its query. */
  protected abstract beforeDefined(): void;
  protected abstract branch(isFirst: boolean): void;
  protected abstract source(): void;
  /** Reads a clause that only this engine has, if one comes next. */
  protected abstract ownClause(mark: number): void;

  /** Whether a query starts here, and not merely an expression or a join that begins with one. */
  seesQuery(ahead = 0): boolean {
    const { c } = this;
    if (c.key(ahead) !== "(") return this.opensQuery(ahead);
    return [...this.setOperators, ...this.endings].includes(c.key(c.past(ahead))) && this.seesQuery(ahead + 1);
  }

  protected seesNested(): boolean {
    return this.c.key() === "(" && this.seesQuery(1);
  }

  protected nested(): void {
    this.c.phrase("nested", () => this.c.enclosed(() => this.query()));
  }

  protected with(): void {
    const { c } = this;
    if (c.key() !== "with") return;
    c.phrase("with", () => c.take() && c.list(() => c.phrase("definition", () => this.#definition())));
  }

  #definition(): void {
    const { c, names } = this;
    c.accept("recursive");
    c.phrase("alias", () => {
      names.name(c);
      if (c.key() === "(") names.nameList(c);
    });
    c.expect("as");
    this.beforeDefined();
    this.nested();
  }

  protected branches(): void {
    const { c } = this;
    const mark = c.mark();
    this.branch(true);
    while (c.accept(...this.setOperators)) {
      c.accept(...this.setQuantifiers);
      this.branch(false);
    }
    if (c.mark() > mark + 1) c.close("set", mark);
  }

  protected items(): void {
    this.c.list(() => this.c.phrase("item", () => this.item()));
  }

  protected item(): void {
    this.expression();
    this.names.alias(this.c);
  }

  protected seesStar(): boolean {
    let ahead = 0;
    while (this.names.seesName(this.c, ahead) && this.c.key(ahead + 1) === ".") ahead += 2;
    return this.c.key(ahead) === "*";
  }

  protected star(): void {
    while (!this.c.accept("*")) this.c.take();
  }

  protected from(): void {
    const { c } = this;
    if (c.key() === "from") c.phrase("from", () => c.take() && c.list(() => this.joined()));
  }

  protected clause(): boolean {
    const { c } = this;
    const mark = c.mark();
    if (c.accept("where", "having", "qualify")) c.phrase("filter", () => this.expression(), mark);
    else if (c.accept("group by")) c.phrase("groups", () => c.list(() => this.group()), mark);
    else this.ownClause(mark);
    return c.mark() > mark;
  }

  protected order(): boolean {
    const mark = this.c.mark();
    return this.c.accept("order by") && Boolean(this.c.phrase("order", () => this.sortKeys(), mark));
  }

  protected group(): void {
    const mark = this.c.mark();
    if (this.c.accept("grouping sets")) this.c.phrase("other", () => this.value(), mark);
    else this.expression();
  }

  /** As in the standard, `a join b join c on x on y` joins b to c first. */
  protected joined(): void {
    const { c } = this;
    const mark = c.mark();
    this.source();
    for (;;) {
      if (c.accept(...this.bareJoins)) this.source();
      else if (c.accept(...this.joins)) {
        c.phrase("join", () => this.joined());
        this.joinCondition();
      } else break;
    }
    if (c.mark() > mark + 1) c.close("join", mark);
  }

  protected joinCondition(): void {
    this.c.expect("on");
    this.expression();
  }
}
