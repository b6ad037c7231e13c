import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { didYouMean, fold, quoteList } from "../../kernel/text.ts";
import { formatBriefly, formatInstant, type Instant, now, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { findColumn } from "../catalog/names.ts";
import { featuresKnown, keysOf, nameColumns, type Participant, Selection } from "../datasets/selection.ts";
import { stageSpine } from "../datasets/spine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import type { Key } from "../processes/process.ts";
import {
  columnName,
  columnsOutput,
  domainInput,
  featureNames,
  instantText,
  knownAtText,
  rowsOutput,
  type Scalar,
  scalar,
  warningsOutput,
} from "../schemas.ts";
import { id, instant, sql } from "../sql/fragment.ts";
import { keyText } from "../sql/literal.ts";
import { toObjects } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";

const KEY_LIMIT = 1_000_000;

function keyTexts(given: Readonly<Record<string, Scalar>>, keys: readonly Key[], position: number): (string | null)[] {
  const values = new Map(Object.entries(given).map(([name, value]) => [fold(name), value]));
  return keys.map(({ name }) => {
    const value = values.get(fold(name));
    if (value === undefined) {
      const needed = quoteList(keys.map((key) => key.name));
      const hint = didYouMean(name, Object.keys(given)).replace(/Did you mean (.*)\?/, "It has $1.");
      throw new AlmanacError("UNKNOWN_COLUMN", `Key ${position + 1} has no "${name}".${hint} Give each key ${needed}.`);
    }
    return keyText(name, value);
  });
}

function warningsOf(definitions: Definitions, { reader, features }: Participant, at: Instant): string[] {
  const process = definitions.label(reader.process);
  const versions = reader.versions(at);
  if (versions.length === 0)
    return [`"${process}" has no run at or before ${formatBriefly(at)}, so its features are NULL.`];
  const stale = features.filter((feature) =>
    versions.some((v) => reader.featureIn(v, feature)?.shape !== feature.shape),
  );
  if (stale.length === 0) return [];
  const names = quoteList(stale.map(({ name }) => name));
  return [
    `The values of "${process}" are stale: a run that they come from predates the current definition of ${names}.`,
  ];
}

export const featureGet = defineOperation({
  name: "feature.get",
  summary: "Read feature values for given keys, now or at a past instant",
  description: "Gives one row per key, in order, with the values that a training set would have for the same instant.",
  effect: "read",
  positional: ["features"],
  input: z.strictObject({
    features: featureNames,
    keys: z.array(z.record(columnName, scalar)).max(KEY_LIMIT).describe("The entities, each as key column to value"),
    asOf: instantText.optional().describe("The instant; now when left out"),
    knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
    ...domainInput,
  }),
  output: z.object({
    columns: columnsOutput,
    rows: rowsOutput,
    asOf: z.string(),
    knownAt: z.string(),
    warnings: warningsOutput,
  }),
  examples: [{ features: ["spend_30d"], keys: [{ customer_id: 17850 }], asOf: "2011-02-01" }],
  async run(input, { store }: StoreContext) {
    const asOf = input.asOf === undefined ? undefined : parseInstant(input.asOf);
    return store.read(input, async (db, definitions) => {
      const at = asOf ?? now();
      const knowledge = await knowledgeOf(db, input.knownAt);
      const refs = featuresKnown(definitions, input.features, knowledge);
      const keys = keysOf(refs);
      const names = keys.map(({ name }) => name);
      const selection = await Selection.open(db, definitions, nameColumns(definitions, refs, names), knowledge);

      const columns = keys.map(({ name }) => ({ name, type: db.dialect.types.text }));
      const texts = input.keys.map((given, position) => keyTexts(given, keys, position));
      const given = { columns, select: db.dialect.textRows(texts, names) };
      const spine = await stageSpine(db, given, keys, (key) => findColumn(columns, key.name, "the keys"));
      const anchor = { key: spine.key, time: instant(at) };
      const typed = keys.map(
        (key) => sql`${db.dialect.convert(spine.key(key).value, db.dialect.types.text, key.type)} as ${id(key.name)}`,
      );
      const found = await db.query(
        sql`select ${typed}, ${selection.values(anchor)} from ${spine.from} ${selection.joins(anchor)} order by ${spine.position}`,
      );
      // A key that its type cannot hold matches nothing, and comes back as it was given.
      found.rows.forEach((row, position) =>
        keys.forEach((_, index) => (row[index] ??= texts[position]?.[index] ?? null)),
      );
      return {
        columns: found.columns,
        rows: toObjects(found),
        asOf: formatInstant(at),
        knownAt: input.knownAt ?? "now",
        warnings: selection.participants.flatMap((participant) => warningsOf(definitions, participant, at)),
      };
    });
  },
  present: ({ columns, rows, asOf, warnings }) => [
    show.table(
      rows,
      columns.map(({ name }) => name),
    ),
    show.text(`As of ${asOf}.`),
    ...show.warnings(warnings),
  ],
});
