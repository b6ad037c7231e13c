import { required } from "../../kernel/errors.ts";
import { keyIndex } from "../datasets/selection.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, Value } from "../engines/engine.ts";
import type { Key } from "../processes/process.ts";
import type { FeatureColumn, HeldValues } from "./held-values.ts";
import { type GivenKey, type KeyReader, keyReader, keyTexts } from "./keys.ts";
import type { Answer, LookUp } from "./look-up.ts";

/** One process's share of each row. */
interface Part {
  readonly values: HeldValues;
  /** Where each of its keys stands among the look-up's. */
  readonly keyIndexes: readonly number[];
  readonly features: readonly { readonly name: string; readonly valueAt: FeatureColumn }[];
}

/** One for each key; `undefined` for a look-up that only SQL can answer. */
export function keyReadersOf(dialect: Dialect, { keys, selection }: LookUp): KeyReader[] | undefined {
  const plain = selection.features.every(
    (selected) =>
      selected.offset === undefined &&
      selected.process.spec.keys.every((key) => key.type === keys[keyIndex(keys, key)]?.type),
  );
  const readers = keys.map(({ type }) => keyReader(dialect, type));
  return plain && readers.every((reader) => reader !== undefined) ? readers : undefined;
}

/** Answers one list of features from held values, for any keys. */
export class MemoryLookUp {
  readonly #keys: readonly Key[];
  readonly #readers: readonly KeyReader[];
  readonly #parts: readonly Part[];
  readonly #columns: readonly Column[];
  readonly #warnings: readonly string[];
  /** Copying it is quicker than adding fields one by one, and keeps a column named `__proto__` a plain field. */
  readonly #blankRow: Readonly<Record<string, Value>>;

  /**
   * @param held - By process id.
   * @param model - SQL's answer to the same look-up, whose columns and warnings hold for any keys.
   */
  constructor(
    { keys, selection }: LookUp,
    readers: readonly KeyReader[],
    held: ReadonlyMap<number, HeldValues>,
    model: Answer,
  ) {
    this.#keys = keys;
    this.#readers = readers;
    this.#columns = structuredClone(model.columns);
    this.#warnings = [...model.warnings];
    this.#blankRow = Object.fromEntries(model.columns.map(({ name }) => [name, null]));
    this.#parts = selection.participants.map(({ reader: { process } }) => {
      const values = required(held.get(process.id), "held values");
      const own = selection.features.filter((selected) => selected.process.id === process.id);
      return {
        values,
        keyIndexes: process.spec.keys.map((key) => keyIndex(keys, key)),
        features: own.map(({ column, feature }) => ({ name: column, valueAt: values.column(feature) })),
      };
    });
  }

  /** `undefined` if any key is spelled in a way that only the engine can judge. */
  answer(given: readonly GivenKey[]): Answer | undefined {
    const rows: Answer["rows"] = [];
    for (const key of given) {
      const row = this.#rowFor(keyTexts(key, this.#keys, rows.length));
      if (!row) return undefined;
      rows.push(row);
    }
    return { columns: this.#columns.map(({ name, type }) => ({ name, type })), rows, warnings: [...this.#warnings] };
  }

  #rowFor(texts: readonly (string | null)[]): Record<string, Value> | undefined {
    const key = texts.map((text, index) => (text === null ? null : this.#readers[index]?.(text)));
    if (key.includes(undefined)) return undefined;
    const row = { ...this.#blankRow };
    this.#keys.forEach(({ name }, index) => (row[name] = key[index] ?? null));
    for (const { values, keyIndexes, features } of this.#parts) {
      const found = values.rowOf(keyIndexes.map((index) => key[index] ?? null));
      for (const { name, valueAt } of features) row[name] = valueAt(found);
    }
    return row;
  }
}
