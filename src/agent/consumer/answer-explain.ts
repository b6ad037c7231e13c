import { datasetShow } from "../../core/browse/datasets.ts";
import { featureShow } from "../../core/browse/features.ts";
import { processShow } from "../../core/browse/processes.ts";
import { sourceShow } from "../../core/browse/sources.ts";
import { aboutSubject } from "./answer-subject.ts";
import { type Describer, describe, MOST_DESCRIPTION, meaning, partsOf, reads } from "./describe.ts";
import { asData, type Draft, inCatalog, type Subject } from "./reply.ts";

const MOST_SQL = 3000;

const inWords = ({ definition }: { definition: { text: string } }): string => asData(definition.text, MOST_DESCRIPTION);

function quoteSql(draft: Draft, sql: string, { kind }: Subject): void {
  draft.quoteSql(sql.slice(0, MOST_SQL));
  if (sql.length > MOST_SQL) draft.say(`The SQL is cut here. See all of it with: almanac ${kind} show`);
}

const explainFeature: Describer = async (subject, draft, catalog) => {
  const feature = await catalog(featureShow, { name: subject.name });
  const process = await catalog(processShow, { name: feature.process });
  draft.say(
    `${draft.cite(subject)}: ${inWords(feature)}`,
    feature.description !== undefined && `Its description: ${meaning(feature)}`,
  );
  const inputs = [];
  for (const { name } of inCatalog(process.inputs).filter(({ kind }) => kind === "process")) {
    const all = partsOf("feature", name, (await catalog(processShow, { name })).features);
    for (const input of all.filter((one) => feature.definition.columns?.includes(one.name))) {
      inputs.push({ input, text: inWords(await catalog(featureShow, { name: input.name })) });
    }
  }
  draft.bullets("It builds on:", inputs, ({ input, text }) => `${draft.cite(input)}: ${text}`);
  draft.say(
    `It is computed by ${draft.citeWithKind({ kind: "process", name: process.name })}, which ${reads(draft, process)}:`,
  );
  quoteSql(draft, feature.sql, subject);
};

const explain: Describer = async (subject, draft, catalog) => {
  const { kind, name } = subject;
  if (kind === "feature") return explainFeature(subject, draft, catalog);
  if (kind === "process") {
    const process = await catalog(processShow, { name });
    draft.say(`${draft.cite(subject)}: ${inWords(process)}`, `It ${reads(draft, process)}:`);
    return quoteSql(draft, process.sql, subject);
  }
  await describe(subject, draft, catalog);
  if (kind === "dataset") draft.say(inWords(await catalog(datasetShow, { name })));
  if (kind !== "source" && kind !== "column") return undefined;
  const source = await catalog(sourceShow, { name: subject.parent ?? name });
  if (source.sql === undefined) return draft.say("It is raw data, which the store does not compute.");
  draft.say(inWords(source));
  return quoteSql(draft, source.sql, { kind: "source", name: source.name });
};

export const answerExplain = aboutSubject(explain);
