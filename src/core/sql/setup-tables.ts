import { AlmanacError, required } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import type { SetupCall } from "../engines/dialect.ts";
import type { Column, Trial } from "../engines/engine.ts";
import type { BindingSession, Template } from "./binder.ts";
import { compileBindings } from "./bindings.ts";
import { allOf, cast, fromNowhere, id, type Sql, sql } from "./fragment.ts";
import { parseSetup, type Setup } from "./setup.ts";

export interface SetupTable {
  /** What the SQL calls it. */
  readonly name: string;
  readonly stagedAs: string;
  /** Of a table that a call makes, a query with its columns and no rows. */
  readonly render: Template;
  /** The statement that makes it. */
  readonly call?: Sql;
}

type Bind = (select: string) => Promise<Template>;

/** The tables that a query's set-up statements make. Each statement can read those before it. */
export class SetupTables {
  /** In the order in which they are staged. */
  readonly all: SetupTable[] = [];
  readonly #db: BindingSession;

  constructor(db: BindingSession) {
    this.#db = db;
  }

  async add(statements: readonly string[], bind: Bind): Promise<void> {
    const { dialect, calls } = this.#db;
    const steps = parseSetup(dialect, statements);
    if (calls && steps.some(({ call }) => call)) await calls.onTrial((trial) => this.#addSteps(steps, bind, trial));
    else await this.#addSteps(steps, bind);
  }

  /** What takes the place of a name in FROM, if it is one of these. */
  rowsOf(path: readonly string[]): Template | undefined {
    const own = this.#named(path);
    if (!own) return undefined;
    return (bindings) => (bindings.setUp ? id(own.stagedAs) : sql`(${bindings.setupRows ?? own.render(bindings)})`);
  }

  #named(path: readonly string[]): SetupTable | undefined {
    return this.all.findLast(({ name }) => sameName(name, path.join(".")));
  }

  async #addSteps(steps: readonly Setup[], bind: Bind, trial?: Trial): Promise<void> {
    for (const [index, { name, selects, call }] of steps.entries()) {
      const stagedAs = `almanac_setup_${index}`;
      if (!call) {
        this.all.push({ name, stagedAs, render: await bind(selects.join()) });
        continue;
      }
      const apart = required(trial, "a place to try a call");
      const inputs: SetupTable[] = [];
      for (const [at, input] of call.inputs.entries()) {
        const select = required(selects[at], "a query");
        inputs.push(this.#madeByCall(input) ?? (await this.#stage(await bind(select), `${stagedAs}_${at}`, apart)));
      }
      const statement = call.statement(
        stagedAs,
        inputs.map((input) => input.stagedAs),
      );
      const columns = await apart.call(stagedAs, statement);
      this.all.push({ name, stagedAs, call: statement, render: resultOf(call, columns, inputs) });
    }
  }

  #madeByCall({ path, layered }: SetupCall["inputs"][number]): SetupTable | undefined {
    const own = this.#named(path);
    if (own?.call) return own;
    if (!layered) return undefined;
    throw new AlmanacError(
      "TIME_LEAK",
      `"${path.join(".")}" is read as an ART, but no earlier set-up statement makes it, so it cannot follow $at. Make it in a set-up statement.`,
    );
  }

  /** A call takes names and no queries, so the rows that it may see are staged for it. */
  async #stage(render: Template, stagedAs: string, trial: Trial): Promise<SetupTable> {
    await trial.table(stagedAs, await this.#db.describe(render(compileBindings(this.#db.dialect))));
    const staged = { name: "", stagedAs, render };
    this.all.push(staged);
    return staged;
  }
}

/** Stands in for what a call makes. Where definitions are compared, it says how each column comes about. */
function resultOf(call: SetupCall, columns: readonly Column[], inputs: readonly SetupTable[]): Template {
  return (bindings) => {
    const { forShape } = bindings;
    const values = columns.map(({ name, type }) => sql`${forShape ? name : cast(null, type)} as ${id(name)}`);
    const origin = forShape
      ? [sql`${call.shape} = ''`, ...inputs.map(({ render }) => sql`exists (${render(bindings)})`)]
      : [sql`1 = 0`];
    return sql`select ${values} ${fromNowhere} where ${allOf(origin)}`;
  };
}
