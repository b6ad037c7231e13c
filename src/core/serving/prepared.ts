import { AlmanacError, required } from "../../kernel/errors.ts";
import { didYouMean, quoteList, sameName } from "../../kernel/text.ts";
import { formatDay, formatInstant, type Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { PLAIN_TYPE } from "../datasets/spine.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { knowledgeOf, TODAY } from "../history/knowledge.ts";
import type { PipelineColumn } from "../prep/pipeline.ts";
import { typeFor } from "../prep/terms.ts";
import {
  askedPipeline,
  featuresFor,
  type PipelineInUse,
  type PrepFields,
  redefinedSince,
} from "../prep/time/applied.ts";
import { through } from "../prep/time/through.ts";
import { id, join, type Sql, sql } from "../sql/fragment.ts";
import { inOrder } from "../sql/order.ts";
import { toObjects } from "../sql/rows.ts";
import { type GivenKey, keyTexts } from "./keys.ts";
import { type Answer, joinKeys, type LookUp, openLookUp, warningsOf } from "./look-up.ts";

/** Listing more keys in the query saves nothing against staging them. */
const MOST_LISTED = 1000;
const MISFIT = "almanac misfit";

/** The type that it had when it was fitted, so that a value is rounded as it would be in a spine. */
function typeOf(dialect: Dialect, { pipeline }: PipelineInUse, { name, kind }: PipelineColumn): string {
  const recorded = pipeline.spec.fittedOn?.types?.find((column) => sameName(column.name, name))?.type;
  const isOwn = pipeline.spec.fittedOn?.engine === dialect.name;
  if (recorded !== undefined && isOwn && PLAIN_TYPE.test(recorded)) return recorded;
  return typeFor(dialect, kind === "decimal" ? "float" : kind);
}

/** The spine's column of times is the look-up's instant, unless it is given. */
function textsOf(
  key: GivenKey,
  position: number,
  inputs: readonly Column[],
  { used }: PipelineInUse,
  timeAs: (type: string) => string,
): (string | null)[] {
  const fields = Object.keys(key);
  return inputs.map(({ name, type }) => {
    const field = fields.findLast((candidate) => sameName(candidate, name));
    if (field !== undefined) return key[field] === null ? null : String(key[field]);
    if (sameName(name, used.fittedOn?.time ?? "")) return timeAs(type);
    const hint = didYouMean(name, fields).replace(/Did you mean (.*)\?/, "It has $1.");
    throw new AlmanacError(
      "UNKNOWN_COLUMN",
      `Key ${position + 1} has no "${name}", which the pipeline "${used.name}" reads and no feature here gives.${hint} Give each key ${quoteList(inputs.map((input) => input.name))}, or add the feature to "features".`,
    );
  });
}

/** A look-up with a pipeline over it, in one statement. The inputs that no feature gives come with the keys. */
async function answerPrepared(
  db: Session,
  lookUp: LookUp,
  applied: PipelineInUse,
  given: readonly GivenKey[],
  at: Instant,
): Promise<Answer> {
  const { dialect } = db;
  const { definitions, keys, selection } = lookUp;
  const { text, integer } = dialect.types;
  const inputs = applied.fitted.inputs
    .filter((input) => ![...keys, ...selection.columns].some(({ name }) => sameName(name, input.name)))
    .map((input) => ({ name: input.name, type: typeOf(dialect, applied, input) }));
  const timeAs = (type: string): string => (dialect.kindOf(type) === "date" ? formatDay(at) : formatInstant(at));
  const texts = given.map((key, position) => [
    ...keyTexts(key, keys, position),
    ...textsOf(key, position, inputs, applied, timeAs),
  ]);
  const joined = await joinKeys(db, lookUp, texts, at, {
    others: inputs.map(({ name }) => name),
    mostListed: dialect.mostListedKeys ?? MOST_LISTED,
  });
  const written = (index: number): Sql => id("s", `c${keys.length + index}`);
  const typed = inputs.map(({ name, type }, index) => ({ name, value: dialect.convert(written(index), text, type) }));
  const misfits = typed.map(
    ({ value }, index) => sql`when ${written(index)} is not null and ${value} is null then ${index}`,
  );
  const values = [
    ...joined.keys,
    ...typed.map(({ name, value }) => sql`${value} as ${id(name)}`),
    ...joined.features,
    ...(inputs.length > 0 ? [sql`case ${join(misfits, " ")} end as ${id(MISFIT)}`] : []),
  ];
  const columns = [
    ...keys,
    ...inputs,
    ...selection.columns,
    ...(inputs.length > 0 ? [{ name: MISFIT, type: integer }] : []),
  ];
  const found = await db.query(inOrder(through(dialect, applied.fitted, { ...joined, values, columns })).select);

  const rows = toObjects(found);
  const intact = keys.filter((key) => !applied.fitted.inputs.some(({ name }) => sameName(name, key.name)));
  const answers = rows.map(({ [MISFIT]: misfit, ...row }, position) => {
    const input = typeof misfit === "number" ? inputs[misfit] : undefined;
    if (input) {
      const value = JSON.stringify(texts[position]?.[keys.length + inputs.indexOf(input)]).slice(0, 80);
      throw new AlmanacError(
        "INVALID_VALUE",
        `Key ${position + 1} has ${value} for "${input.name}", which the pipeline reads as ${input.type}. Correct that value.`,
      );
    }
    // A key that its type cannot hold matches nothing, and comes back as it was given.
    for (const key of intact) row[key.name] ??= texts[position]?.[keys.indexOf(key)] ?? null;
    return row;
  });
  return {
    columns: found.columns.filter(({ name }) => name !== MISFIT),
    rows: answers,
    warnings: selection.participants.flatMap((participant) => warningsOf(definitions, participant, at)),
  };
}

interface PreparedRequest extends PrepFields {
  readonly features?: string[] | undefined;
  readonly keys: readonly GivenKey[];
  readonly knownAt?: string | undefined;
}

/** `feature.get` through a pipeline, which also says which features to read where the request names none. */
export async function getPrepared(
  db: Session,
  definitions: Definitions,
  request: PreparedRequest,
  at: Instant,
): Promise<Answer & { prep: Pick<PipelineInUse["used"], "name" | "version" | "hash"> }> {
  const knowledge = await knowledgeOf(db, request.knownAt);
  const asked = await askedPipeline(db, definitions, request, knowledge);
  const lookUp = await openLookUp(db, definitions, featuresFor(definitions, request.features, asked, false), knowledge);
  const applied = required(asked, "a pipeline");
  const answer = await answerPrepared(db, lookUp, applied, request.keys, at);
  const warnings = [...answer.warnings, ...(knowledge === TODAY ? redefinedSince(definitions, applied) : [])];
  const { name, version, hash } = applied.used;
  return { ...answer, warnings, prep: { name, version, hash } };
}
