import { quoteList, shellWord } from "../../kernel/text.ts";
import type { Catalog } from "./catalog.ts";
import { Draft, type Reply, type Subject } from "./reply.ts";
import type { Route } from "./router.ts";
import { resolveSubject } from "./subject.ts";

const FILE_NAME = /\.(csv|tsv|parquet|jsonl?)$/i;

const isJoinable = ({ kind }: Subject): boolean => kind === "feature" || kind === "process";

/** Names that the catalog lacks, so that the command does not leave one out in silence. */
function unknownNames({ topic, mentions }: Route): string[] {
  return topic
    .filter((token) => token.isIdentifier && !FILE_NAME.test(token.text))
    .filter((token) => !mentions.some(({ tokens }) => tokens.includes(token)))
    .map(({ text }) => text);
}

/** `ask` only reads, so it gives the command that builds the dataset. */
export async function answerDataset(route: Route, catalog: Catalog): Promise<Reply> {
  const resolution = await resolveSubject(route, catalog, Number.POSITIVE_INFINITY);
  const chosen = resolution.outcome === "found" ? resolution.subjects.filter(isJoinable) : [];
  const unknown = unknownNames(route);
  const draft = new Draft();
  draft.say(
    "I cannot build a dataset: I only read the catalog.",
    `This command adds ${chosen.length > 0 ? draft.list(chosen) : "features"} to your own file of keys, times and labels:`,
  );
  const features = chosen.map(({ name }) => shellWord(name)).join(" ") || "FEATURES";
  draft.say(`    almanac dataset join LABELS_FILE --time TIME_COLUMN --features ${features} --out train.parquet`);
  draft.say(
    unknown.length > 0 && `I do not know ${quoteList(unknown, "or")}.`,
    resolution.outcome === "ambiguous" && `A name fits more than one thing: ${draft.list(resolution.subjects)}.`,
    chosen.length === 0 && 'For names, ask "Which features are there?"',
    "For a view with one row per entity, see: almanac dataset snapshot --help",
  );
  return draft.finish(chosen.length > 0 ? { subjects: chosen.slice(0, 1) } : undefined);
}
