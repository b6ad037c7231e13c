import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { pageInput } from "../../kernel/paging.ts";
import { sameName } from "../../kernel/text.ts";
import { formatInstant } from "../../kernel/time.ts";
import type { Definition, Definitions } from "../catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../catalog/names.ts";
import { knownAfter } from "../catalog/steps.ts";
import { type Descriptions, docKey, loadDescriptions } from "../docs/descriptions.ts";
import { provenanceOf } from "../docs/provenance.ts";
import type { DefinitionReader } from "../docs/reading/reader.ts";
import type { Session } from "../engines/engine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { publishedRuns, type RunSpan, runSpans } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import type { Process } from "../processes/process.ts";
import { domainInput, knownAtText, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import type { Described } from "./described.ts";

export const knownAtInput = {
  knownAt: knownAtText.optional().describe("Show the catalog as it was at a run (its id) or a time"),
};

export const listFields = {
  domain: domainInput.domain.describe("Only this domain; every domain when left out"),
  ...knownAtInput,
  ...pageInput,
};
export const ListInput = z.strictObject(listFields);
export const ShowInput = z.strictObject({ name: objectName.describe("Its name"), ...knownAtInput, ...domainInput });

interface Relative {
  readonly kind: string;
  readonly name: string;
}

/** The one domain that a call is about: the one it names, else a `domain` setting that is not the default. */
export function onlyDomain(domain: string | undefined, { settings }: StoreContext): string | undefined {
  return domain ?? (settings.domain === DEFAULT_DOMAIN ? undefined : settings.domain);
}

function spanOf({ spans }: Timeline): RunSpan {
  const instants = [...new Set(spans.map(({ run }) => run.at))];
  const [first, last] = [instants[0], instants.at(-1)];
  if (first === undefined || last === undefined) return { instants: 0 };
  return { instants: instants.length, firstRunAt: formatInstant(first), lastRunAt: formatInstant(last) };
}

/** The catalog as the list and show operations see it. */
export class CatalogView {
  readonly db: Session;
  /** As they stood at `knownAt`. */
  readonly definitions: Definitions;
  readonly descriptions: Descriptions;
  /** The last step that it knows of; `undefined` when it shows the present. */
  readonly upTo: number | undefined;
  /** The definitions of the present, which alone say what tables there are. */
  readonly today: Definitions;
  readonly #only: string | undefined;
  #reader: DefinitionReader | undefined;

  static read<T>(
    { domain, knownAt }: { readonly domain?: string | undefined; readonly knownAt?: string | undefined },
    context: StoreContext,
    work: (view: CatalogView) => T | Promise<T>,
  ): Promise<T> {
    return context.store.read({ domain }, async (db, today) => {
      const upTo = knownAt === undefined ? undefined : await knowledgeOf(db, knownAt);
      if (upTo === "spine") {
        throw new AlmanacError("INVALID_INPUT", `There is no spine here. Give knownAt a time or a run's id.`);
      }
      const known = { today, earlier: upTo === undefined ? today : await today.knownAfter(db, upTo), upTo };
      return work(new CatalogView(db, known, await loadDescriptions(db, upTo), onlyDomain(domain, context)));
    });
  }

  private constructor(
    db: Session,
    { today, earlier, upTo }: { today: Definitions; earlier: Definitions; upTo: number | undefined },
    descriptions: Descriptions,
    only?: string,
  ) {
    this.db = db;
    this.today = today;
    this.definitions = earlier;
    this.descriptions = descriptions;
    this.upTo = upTo;
    this.#only = only;
  }

  /** Puts definitions into words. Its code is loaded only when it is asked for. */
  async reader(): Promise<DefinitionReader> {
    const { DefinitionReader } = await import("../docs/reading/reader.ts");
    this.#reader ??= new DefinitionReader(this.db, this.definitions, this.upTo);
    return this.#reader;
  }

  /** The description under a key, with who wrote it and whether it is stale. */
  described(key: string): Described {
    return {
      description: this.descriptions.get(key),
      provenance: provenanceOf(this.definitions, this.descriptions, key),
    };
  }

  /** Those in the domain that was asked for, if one was. */
  listed<T extends { readonly domain: string }>(items: readonly T[]): T[] {
    return items.filter(({ domain }) => sameName(domain, this.#only ?? domain));
  }

  /** Gives, for each of these processes, the instants that its runs covered. */
  async runSpans(processes: readonly Process[]): Promise<(processId: number) => RunSpan> {
    const { db, upTo } = this;
    const ids = processes.map(({ id }) => id);
    if (upTo === undefined) return runSpans(db, ids);
    const published = await publishedRuns(db, ids);
    const isKnown = await knownAfter(db, upTo);
    const known = groupBy(
      published.filter(({ step, publishedAt }) => isKnown(step, publishedAt)),
      ({ processId }) => processId,
    );
    const spans = new Map(
      processes.map((process) => [process.id, spanOf(new Timeline(process, known.get(process.id) ?? []))]),
    );
    return (processId) => spans.get(processId) ?? { instants: 0 };
  }

  summary(definition: Definition): {
    name: string;
    domain: string;
    version: number;
    definedAt: string;
    description: string | undefined;
  } {
    const { domain, version, committedAt } = definition;
    const description = this.descriptions.get(docKey(definition));
    return { name: this.definitions.label(definition), domain, version, definedAt: committedAt, description };
  }

  relatives(definitions: readonly Definition[]): Relative[] {
    return definitions.map((definition) => ({ kind: definition.kind, name: this.definitions.label(definition) }));
  }

  inputs(definition: Definition): Relative[] {
    return this.relatives(this.definitions.graph.needs(definition));
  }

  readers(definition: Definition): Relative[] {
    return this.relatives(this.definitions.graph.readers(definition));
  }
}

export function spellRelatives(relatives: readonly Relative[]): string[] {
  return relatives.map(({ kind, name }) => `${name} (${kind})`);
}
