import { type EntryKind } from "../../kernel/entry-kinds.ts";
import { CALENDAR } from "../calendars/calendar.ts";
import type { Definition, Definitions } from "../catalog/definitions.ts";
import { DATASET } from "../datasets/dataset.ts";
import { docKey } from "../docs/descriptions.ts";
import { PIPELINE } from "../prep/pipeline.ts";
import { PROCESS } from "../processes/process.ts";
import { SEGMENTS } from "../segments/segments.ts";
import { SOURCE } from "../sources/source.ts";
import { domainDocKey, domainsOf, entitiesOf, entityDocKey } from "./entities.ts";

/** Anything that has a name and can have a description: what `docs.set` writes to, and what search finds. */
export interface Entry {
  readonly kind: EntryKind;
  /** As it is written from the current domain: `spend.spend_30d`, or `shop.spend.spend_30d`. */
  readonly name: string;
  /** Its own name, without its domain or parent. */
  readonly ownName: string;
  readonly domain: string;
  readonly docKey: string;
  /** The definition that it is, or is a column of. */
  readonly definition?: Definition;
  /** Of a feature or a source's column. */
  readonly type?: string;
}

export function entriesOf(definitions: Definitions): Entry[] {
  const whole = (kind: EntryKind, definition: Definition): Entry => {
    const { name, domain } = definition;
    return { kind, name: definitions.label(definition), ownName: name, domain, docKey: docKey(definition), definition };
  };
  const part = (kind: EntryKind, definition: Definition, { name, type }: { name: string; type: string }): Entry => ({
    ...whole(kind, definition),
    name: `${definitions.label(definition)}.${name}`,
    ownName: name,
    docKey: docKey(definition, name),
    type,
  });
  return [
    ...definitions
      .all(PROCESS)
      .flatMap((process) => [
        whole("process", process),
        ...process.spec.features.map((f) => part("feature", process, f)),
      ]),
    ...definitions
      .all(SOURCE)
      .flatMap((source) => [whole("source", source), ...source.spec.columns.map((c) => part("column", source, c))]),
    ...definitions.all(DATASET).map((dataset) => whole("dataset", dataset)),
    ...definitions.all(CALENDAR).map((calendar) => whole("calendar", calendar)),
    ...definitions.all(SEGMENTS).map((segments) => whole("segments", segments)),
    ...definitions.all(PIPELINE).map((pipeline) => whole("pipeline", pipeline)),
    ...entitiesOf(definitions).map(
      (entity): Entry => ({
        kind: "entity",
        name: definitions.label(entity),
        ownName: entity.name,
        domain: entity.domain,
        docKey: entityDocKey(entity),
      }),
    ),
    ...domainsOf(definitions).map(
      (domain): Entry => ({ kind: "domain", name: domain, ownName: domain, domain, docKey: domainDocKey(domain) }),
    ),
  ];
}
