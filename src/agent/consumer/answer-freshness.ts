import { datasetShow } from "../../core/browse/datasets.ts";
import { entityShow } from "../../core/browse/entity-operations.ts";
import { featureShow } from "../../core/browse/features.ts";
import { processList } from "../../core/browse/processes.ts";
import { sourceShow } from "../../core/browse/sources.ts";
import { plural } from "../../kernel/text.ts";
import { type Answerer, aboutSubject } from "./answer-subject.ts";
import { type Catalog, ifKnown } from "./catalog.ts";
import { type Describer, describe, runs } from "./describe.ts";
import { type Cause, MOST_LISTED, type Standing, standingOf, suspectsAmong } from "./lateness.ts";
import { asData, type Citation, Draft, inCatalog, MOST_OFFERED, named, when } from "./reply.ts";

const MOST_ERROR = 400;

const STATES: Readonly<Record<Exclude<Cause["kind"], "upstream">, readonly [state: string, remedy: string]>> = {
  invalid: ["cannot run", "Mend its SQL or its inputs, then run: almanac refresh"],
  failed: ["is late", "Mend that, then run: almanac refresh"],
  waiting: ["is late", "Once the data is there, run: almanac refresh"],
  neverRun: ["has never run", "To compute it, see: almanac process run --help"],
  sqlChanged: ["is out of date", "To compute it again, run: almanac refresh, or almanac process run"],
  dataChanged: ["is out of date", "To compute it again, run: almanac refresh"],
  due: ["is late", "Nothing holds it back. Run: almanac refresh"],
};

const rootOf = (cause: Cause): Exclude<Cause, { kind: "upstream" }> =>
  cause.kind === "upstream" ? rootOf(cause.upstream.cause as Cause) : cause;

const citationOf = ({ process }: Standing): Citation => ({ kind: "process", name: process.name });

function because(draft: Draft, { process }: Standing, cause: Cause): string {
  switch (cause.kind) {
    case "invalid":
      return `: ${asData(cause.error, MOST_ERROR)}`;
    case "failed":
      return `: its run for ${when(cause.at)} failed with ${cause.code}. ${asData(cause.error, MOST_ERROR)}`;
    case "upstream":
      return `: it reads ${draft.cite(citationOf(cause.upstream))}, which ${stateOf(draft, cause.upstream)}`;
    case "waiting": {
      const input = inCatalog(process.inputs).find(({ name }) => cause.reason.startsWith(`"${name}"`));
      const reason = input
        ? draft.citeWithKind(input) + cause.reason.slice(input.name.length + 2)
        : asData(cause.reason);
      return `: its run for ${when(cause.at)} waits, since ${reason}.`;
    }
    case "neverRun":
      return ", so it has no values.";
    case "sqlChanged":
      return `: its SQL has changed. It last ran at version ${cause.ranVersion}, and is now at version ${process.version}.`;
    case "dataChanged":
      return `: what it reads has changed under ${plural(cause.count, "run")}, from ${when(cause.from)}.`;
    case "due":
      return `: no refresh has made ${plural(cause.count, "run")} due from ${when(cause.from)}.`;
  }
}

function stateOf(draft: Draft, standing: Standing): string {
  const { cause, process } = standing;
  if (!cause) return process.every === undefined ? "has no run due or out of date." : "is up to date.";
  const root = rootOf(cause).kind;
  const state = cause.kind === "upstream" && (root === "neverRun" || root === "invalid") ? "is late" : STATES[root][0];
  return state + because(draft, standing, cause);
}

/** The processes that are behind, with their causes, and how many others there are. */
async function sayStandings(names: readonly string[], draft: Draft, catalog: Catalog): Promise<Citation[]> {
  const behind = new Set(await suspectsAmong(names, catalog));
  // A cause takes a few reads, so it is sought only for those that are shown.
  const shown: Standing[] = [];
  const unsought = [...behind];
  while (unsought.length > 0 && shown.length < MOST_OFFERED) {
    const next = unsought.splice(0, MOST_OFFERED - shown.length);
    // Reads that overlap share one opening of a store's file. All have ended before a failure is passed on.
    await Promise.allSettled(next.map((name) => standingOf(name, catalog)));
    for (const name of next) {
      const standing = await standingOf(name, catalog);
      if (standing.cause) shown.push(standing);
      else behind.delete(name);
    }
  }
  const current = named(
    "process",
    names.filter((name) => !behind.has(name)),
  );
  draft.bullets(
    `Not current, of ${plural(names.length, "process", "processes")}:`,
    shown,
    (one) => `${draft.cite(citationOf(one))} ${stateOf(draft, one)}`,
    behind.size,
  );
  draft.say(
    current.length > 0 && `Nothing is due or out of date for ${draft.list(current)}.`,
    behind.size > shown.length && "For all, run: almanac process list --health",
  );
  return shown.map(citationOf);
}

const tellOfProcess: Describer = async (subject, draft, catalog) => {
  const isFeature = subject.kind === "feature";
  const name = isFeature ? (await catalog(featureShow, { name: subject.name })).process : subject.name;
  const standing = await standingOf(name, catalog);
  const { process, cause } = standing;
  const lead = isFeature
    ? `${draft.cite(subject)} comes from ${draft.citeWithKind(citationOf(standing))}, which`
    : draft.cite(subject);
  draft.say(`${lead} ${stateOf(draft, standing)}`);
  draft.say(
    cause?.kind !== "neverRun" && runs(process),
    process.every === undefined
      ? "It has no cadence, so it runs only when asked to."
      : `It is due every ${process.every}.`,
  );
  if (cause) draft.say(STATES[rootOf(cause).kind][1]);
};

const tellOfSource: Describer = async (subject, draft, catalog) => {
  const source = await catalog(sourceShow, { name: subject.parent ?? subject.name });
  const lead =
    subject.kind === "column"
      ? `${draft.cite(subject)} is in ${draft.citeWithKind({ kind: "source", name: source.name })}, which`
      : draft.cite(subject);
  const newest = source.to === undefined ? "has no rows." : `has rows up to ${when(source.to)}.`;
  draft.say(
    `${lead} ${source.time === undefined ? "has no time column, so I cannot tell how recent its rows are." : newest}`,
  );
  await sayStandings(
    source.usedBy.filter(({ kind }) => kind === "process").map(({ name }) => name),
    draft,
    catalog,
  );
};

const tellOfDataset: Describer = async (subject, draft, catalog) => {
  const { type, columns } = await catalog(datasetShow, { name: subject.name });
  const processes = new Set<string>();
  for (const name of columns.flatMap(({ feature }) => feature ?? [])) {
    if ([...processes].some((process) => name.startsWith(`${process}.`))) continue;
    const feature = await ifKnown(catalog(featureShow, { name }));
    if (feature) processes.add(feature.process);
  }
  draft.say(
    type === "snapshot" || type === "history"
      ? `${draft.cite(subject)} is a view, so it is as fresh as the processes behind it.`
      : `${draft.cite(subject)} is a table that was written once, so later runs do not change it.`,
  );
  await sayStandings([...processes], draft, catalog);
};

const tell: Describer = async (subject, draft, catalog) => {
  const { kind, name } = subject;
  if (kind === "feature" || kind === "process") return tellOfProcess(subject, draft, catalog);
  if (kind === "source" || kind === "column") return tellOfSource(subject, draft, catalog);
  if (kind === "dataset") return tellOfDataset(subject, draft, catalog);
  if (kind !== "entity") return describe(subject, draft, catalog);
  const { processes } = await catalog(entityShow, { name });
  draft.say(`${draft.cite(subject)} is described by ${draft.list(named("process", processes))}.`);
  await sayStandings(processes, draft, catalog);
  return undefined;
};

const tellOfStore: Answerer = async (_question, catalog) => {
  const draft = new Draft();
  const { processes } = await catalog(processList, { health: true, limit: MOST_LISTED });
  if (processes.length === 0) draft.say("There is no process yet, so nothing is late.");
  const behind = await sayStandings(
    processes.map(({ name }) => name),
    draft,
    catalog,
  );
  return draft.finish({ subjects: behind, offered: behind });
};

export const answerFreshness = aboutSubject(tell, tellOfStore);
