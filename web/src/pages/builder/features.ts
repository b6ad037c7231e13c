import { useMemo } from "react";
import { useSearchParams } from "react-router";
import { fold } from "../../../../src/kernel/text.ts";
import type { Output } from "../../api/types.ts";
import { columnOf } from "../../ui/format.ts";
import { useSetParams } from "../../ui/use-param.ts";

export type Feature = Output<"feature.list">["features"][number];

const ALIAS = /\s+as\s+\S.*$/i;
const OFFSET = /_(LAG|LEAD)_\d+[A-Z]+$/i;

export interface Chosen {
  /** As the operations take them: `spend.total`, `spend.total_LAG_1W`. */
  readonly names: readonly string[];
  /** The features behind those names, once each. */
  readonly features: readonly Feature[];
  readonly add: (names: readonly string[]) => void;
  readonly remove: (names: readonly string[]) => void;
  /** Adds them, or takes them away if all are there. */
  readonly toggle: (names: readonly string[]) => void;
}

/** A link may name a process, or a column alone. */
function indexOf(all: readonly Feature[]): Map<string, Feature[]> {
  const index = new Map<string, Feature[]>();
  for (const spelling of [({ process }: Feature) => process, columnOf, ({ name }: Feature) => name]) {
    const own = new Map<string, Feature[]>();
    for (const feature of all) {
      const key = fold(spelling(feature));
      if (!own.get(key)?.push(feature)) own.set(key, [feature]);
    }
    for (const [key, features] of own) if (spelling !== columnOf || features.length === 1) index.set(key, features);
  }
  return index;
}

/** The features that the URL names. One that the catalog lacks is passed on, for the server to explain. */
export function useChosen(all: readonly Feature[]): Chosen {
  const [query] = useSearchParams();
  const set = useSetParams();
  const index = useMemo(() => indexOf(all), [all]);
  const namesIn = (search: URLSearchParams): string[] => [
    ...new Set(
      search.getAll("feature").flatMap((written) => index.get(fold(written))?.map(({ name }) => name) ?? written),
    ),
  ];
  const names = namesIn(query);
  const behind = (name: string): Feature[] =>
    index.get(fold(name)) ?? index.get(fold(name.replace(ALIAS, "").replace(OFFSET, ""))) ?? [];
  const change = (given: readonly string[], adding?: boolean): void => {
    // The router's copy may not have the last click yet.
    const next = new Set(namesIn(new URLSearchParams(location.search)));
    const adds = adding ?? !given.every((name) => next.has(name));
    for (const name of given) next[adds ? "add" : "delete"](name);
    set({ feature: [...next] });
  };
  return {
    names,
    features: [...new Set(names.flatMap(behind))],
    add: (given) => change(given, true),
    remove: (given) => change(given, false),
    toggle: (given) => change(given),
  };
}
