import { fold, sameName } from "../../../kernel/text.ts";
import {
  call,
  type Join,
  type Output,
  partsOf,
  type Query,
  quoted,
  type Table,
  tablesOf,
  type Value,
} from "./model.ts";

interface Input extends Query {
  readonly alias: string;
  readonly tables: readonly Table[];
}

/** Beyond this many parts, what a name stands for is no easier to read than the name. */
const MOST_PARTS = 60;

function isSmall(value: Value): boolean {
  const pending = [value];
  for (const next of pending) if (pending.push(...partsOf(next)) > MOST_PARTS) return false;
  return true;
}

function optional({ alias, outputs, ...input }: Input): Input {
  const wrap = (value: Value): Value =>
    value.kind === "column" || value.kind === "optional"
      ? value
      : { kind: "optional", value, side: alias, tables: input.tables };
  return { ...input, alias, outputs: outputs.map(({ name, value }) => ({ name, value: wrap(value) })) };
}

const named = (outputs: readonly Output[], name: string): Output[] => outputs.filter((it) => sameName(it.name, name));

/** The tables in one FROM clause, and what a column's name means among them. */
export class Inputs {
  #inputs: Input[] = [];
  /** The columns that USING made one. */
  readonly #merged = new Map<string, Value>();
  readonly #outer: Inputs | undefined;

  /** @param outer - Those of the query that this is a subquery of. */
  constructor(outer?: Inputs) {
    this.#outer = outer;
  }

  add(alias: string, query: Query): void {
    this.#inputs.push({ ...query, alias, tables: tablesOf(query.rows) });
  }

  /** Makes the conditions of USING for the input added last; `undefined` if a side lacks one of the columns. */
  using(names: readonly string[], type: Join["type"]): Value[] | undefined {
    const right = this.#inputs.at(-1);
    const conditions: Value[] = [];
    for (const name of names) {
      const left = this.#inputs.slice(0, -1).find((input) => named(input.outputs, name).length > 0);
      const a = this.#merged.get(fold(name)) ?? (left && this.column(name, left.alias));
      const b = right && this.column(name, right.alias);
      if (!a || !b) return undefined;
      conditions.push(call("eq", a, b));
      this.#merged.set(fold(name), type === "full" ? call("coalesce", a, b) : type === "right" ? b : a);
    }
    return conditions;
  }

  /** Notes which side of the last join can be missing. Its condition must have been read before. */
  joined(type: Join["type"]): void {
    const last = this.#inputs.at(-1);
    this.#inputs = this.#inputs.map((input) =>
      type === "full" || type === (input === last ? "left" : "right") ? optional(input) : input,
    );
  }

  /** What `*` or `table.*` stands for, if all those columns are known. */
  all(table: string): Output[] | undefined {
    const inputs = this.#inputs.filter(({ alias }) => table === "" || sameName(alias, table));
    if (inputs.length === 0 || inputs.some((input) => input.outputs.length === 0)) return undefined;
    const outputs = inputs.flatMap((input) =>
      input.outputs.map(({ name, value }) => ({ name, value: this.#seen(input, name, value) })),
    );
    if (table !== "") return outputs;
    return outputs.flatMap((output) => {
      const merged = this.#merged.get(fold(output.name));
      if (!merged) return [output];
      return named(outputs, output.name)[0] === output ? [{ name: output.name, value: merged }] : [];
    });
  }

  column(name: string, table: string): Value | undefined {
    const merged = table === "" ? this.#merged.get(fold(name)) : undefined;
    if (merged) return merged;
    const inputs = this.#inputs.filter(({ alias }) => table === "" || sameName(alias, table));
    const found = inputs.flatMap((input) =>
      named(input.outputs, name).map(({ value }) => this.#seen(input, name, value)),
    );
    if (found.length > 0) return found.length === 1 ? found[0] : undefined;
    // An input whose columns are unknown may have this one.
    if (inputs.some(({ outputs }) => outputs.length === 0) || !this.#outer) return undefined;
    const value = this.#outer.column(name, table);
    return value?.kind === "column" ? { ...value, label: this.#outerLabel(value.table, value.name) } : value;
  }

  /** Whether it is certain that no input has the column. */
  lacks(name: string): boolean {
    return this.#inputs.every(({ outputs }) => outputs.length > 0 && named(outputs, name).length === 0);
  }

  #outerLabel(table: Table, name: string): string {
    const twice = this.#inputs.some(({ tables }) => tables.some((own) => own.name === table.name));
    return twice ? `the outer row's ${name}` : `${table.alias ?? table.name}.${name}`;
  }

  /** A column as it is told from the others here. */
  #seen(input: Input, name: string, value: Value): Value {
    if (value.kind !== "column") return isSmall(value) ? value : quoted(name);
    const others = this.#inputs.flatMap((other) => (other === input ? [] : other.tables));
    if (others.some((other) => other.name === value.table.name)) {
      if (input.rows.start === value.table && input.rows.steps.length === 0) value.table.alias = input.alias;
      else return { ...value, label: `${input.alias}.${name}` };
      return { ...value, label: `${input.alias}.${value.name}` };
    }
    const shared = others.some(({ columns }) => columns.some((column) => sameName(column.name, value.name)));
    return shared ? { ...value, label: `${value.table.name}.${value.name}` } : value;
  }
}
