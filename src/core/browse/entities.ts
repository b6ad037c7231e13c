import { groupBy } from "../../kernel/collections.ts";
import { fold } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { QualifiedName } from "../catalog/names.ts";
import { entityOf, PROCESS, type Process } from "../processes/process.ts";

/** Entities and domains are not stored: they exist while a definition uses them. */
export interface Entity extends QualifiedName {
  readonly processes: readonly Process[];
}

/** @param among - The processes to group, if not the current ones. */
export function entitiesOf(definitions: Definitions, among = definitions.all(PROCESS)): Entity[] {
  const groups = groupBy(among, (process) => fold(`${process.domain}.${entityOf(process)}`));
  return [...groups.values()].flatMap((processes) =>
    processes.slice(0, 1).map((first) => ({ domain: first.domain, name: entityOf(first), processes })),
  );
}

export function domainsOf(definitions: Definitions): string[] {
  return [...new Set(definitions.everything().map(({ domain }) => domain))];
}

export const entityDocKey = ({ domain, name }: QualifiedName): string => fold(`entity:${domain}.${name}`);
export const domainDocKey = (domain: string): string => fold(`domain:${domain}`);
