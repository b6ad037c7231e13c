import { z } from "zod";
import { pageInput } from "../../kernel/paging.ts";
import { sameName } from "../../kernel/text.ts";
import type { Definition, Definitions } from "../catalog/definitions.ts";
import { DEFAULT_DOMAIN } from "../catalog/names.ts";
import { type Descriptions, docKey, loadDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { domainInput, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";

export const listFields = {
  domain: domainInput.domain.describe("Only this domain; every domain when left out"),
  ...pageInput,
};
export const ListInput = z.strictObject(listFields);
export const ShowInput = z.strictObject({ name: objectName.describe("Its name"), ...domainInput });

interface Relative {
  readonly kind: string;
  readonly name: string;
}

/** The catalog as the list and show operations see it. */
export class CatalogView {
  readonly db: Session;
  readonly definitions: Definitions;
  readonly descriptions: Descriptions;
  readonly #only: string | undefined;

  static read<T>(
    { domain }: { readonly domain?: string | undefined },
    { store, settings }: StoreContext,
    work: (view: CatalogView) => T | Promise<T>,
  ): Promise<T> {
    const only = domain ?? (settings.domain === DEFAULT_DOMAIN ? undefined : settings.domain);
    return store.read({ domain }, async (db, definitions) =>
      work(new CatalogView(db, definitions, await loadDescriptions(db), only)),
    );
  }

  private constructor(db: Session, definitions: Definitions, descriptions: Descriptions, only: string | undefined) {
    this.db = db;
    this.definitions = definitions;
    this.descriptions = descriptions;
    this.#only = only;
  }

  /** Those in the domain that was asked for, if one was. */
  listed<T extends { readonly domain: string }>(items: readonly T[]): T[] {
    return items.filter(({ domain }) => sameName(domain, this.#only ?? domain));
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
