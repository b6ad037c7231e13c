import { z } from "zod";
import { type EntryKind } from "../../kernel/entry-kinds.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { didYouMean, sameName } from "../../kernel/text.ts";
import { objectName, storeOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { domainDocKey, domainsOf } from "./entities.ts";
import { entriesOf } from "./entries.ts";
import { CatalogView, knownAtInput } from "./view.ts";

const about = { name: z.string(), ...storeOutput, description: z.string().optional() };
const names = z.array(z.string());

/** Gives the names of one kind of thing in one domain. */
function contentsOf({ definitions }: CatalogView): (domain: string, kind: EntryKind) => string[] {
  const entries = entriesOf(definitions);
  return (domain, kind) =>
    entries.filter((entry) => entry.domain === domain && entry.kind === kind).map(({ name }) => name);
}

export function findDomain(domains: readonly string[], written: string): string {
  const found = domains.find((domain) => sameName(domain, written));
  if (found !== undefined) return found;
  const hint = didYouMean(written, domains);
  throw new AlmanacError("NOT_FOUND", `There is no domain "${written}".${hint} See them with: almanac domain list`);
}

export const domainList = defineOperation({
  name: "domain.list",
  summary: "List the domains: the namespaces inside the store",
  description: "A domain comes to be when something is first defined in it.",
  effect: "read",
  input: z.strictObject(knownAtInput),
  output: z.object({
    domains: z.array(
      z.object({ ...about, sources: z.number(), processes: z.number(), features: z.number(), datasets: z.number() }),
    ),
    warnings: pageOutput.warnings,
  }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const contents = contentsOf(view);
      const domains = domainsOf(view.definitions).map((name) => ({
        name,
        description: view.descriptions.get(domainDocKey(name)),
        sources: contents(name, "source").length,
        processes: contents(name, "process").length,
        features: contents(name, "feature").length,
        datasets: contents(name, "dataset").length,
      }));
      return { domains };
    }),
  present: ({ domains, warnings = [] }) => [
    show.table(domains, ["name", "sources", "processes", "features", "datasets", "description"], "The store is empty."),
    ...show.warnings(warnings),
  ],
});

export const domainShow = defineOperation({
  name: "domain.show",
  summary: "Show what a domain holds",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({ name: objectName.describe("The domain"), ...knownAtInput }),
  output: z.object({
    ...about,
    sources: names,
    processes: names,
    entities: names,
    datasets: names,
    calendars: names,
    segments: names,
    pipelines: names,
  }),
  examples: [{ name: "default" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const name = findDomain(domainsOf(view.definitions), input.name);
      const contents = contentsOf(view);
      return {
        name,
        description: view.descriptions.get(domainDocKey(name)),
        sources: contents(name, "source"),
        processes: contents(name, "process"),
        entities: contents(name, "entity"),
        datasets: contents(name, "dataset"),
        calendars: contents(name, "calendar"),
        segments: contents(name, "segments"),
        pipelines: contents(name, "pipeline"),
      };
    }),
  present: ({ name, ...contents }) => [show.fields({ domain: name, ...contents })],
});
