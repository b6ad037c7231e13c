import { sameName } from "../../../../src/kernel/text.ts";
import type { Input, Output } from "../../api/types.ts";

export const KINDS = {
  join: {
    label: "Training set",
    stem: "training-set",
    about: "One row for each row of a spine, with the features as of that row's time.",
  },
  snapshot: {
    label: "Snapshot",
    stem: "snapshot",
    about: "One row for each entity, with its features at one instant.",
  },
  history: {
    label: "History",
    stem: "history",
    about: "One row for each entity and period in which its features did not change.",
  },
};
export type Kind = keyof typeof KINDS;

export const FILE_OPTIONS = [
  "dateFormat",
  "decimal",
  "sheet",
  "encoding",
  "delimiter",
  "format",
  "headerLine",
  "footerRows",
] as const;

export type SpineInput = Omit<Input<"dataset.peek">, "limit">;
export type SpineColumns = Output<"dataset.peek">["columns"];

/** The one call that gives the rows. The preview, the download and the code are all made from it. */
export type Recipe = { readonly kind: Kind; readonly stem: string; readonly file?: File | undefined } & (
  | { readonly operation: "dataset.join"; readonly input: Input<"dataset.join"> }
  | { readonly operation: "dataset.export"; readonly input: Input<"dataset.export"> }
);

export function kindOf(query: URLSearchParams): Kind {
  const kind = query.get("kind") ?? "";
  return Object.hasOwn(KINDS, kind) ? (kind as Kind) : "join";
}

export function spineOf(query: URLSearchParams, file: File | undefined): SpineInput | undefined {
  const stored = query.get("spine");
  if (!file) return stored ? { spine: stored } : undefined;
  const options = FILE_OPTIONS.flatMap((name) => {
    const value = query.get(name);
    return value ? [[name, name === "headerLine" || name === "footerRows" ? Number(value) : value]] : [];
  });
  return { spine: file.name, ...Object.fromEntries(options) } as SpineInput;
}

const named = (columns: SpineColumns, wanted: string | null): string | undefined =>
  columns.find(({ name }) => wanted !== null && sameName(name, wanted))?.name;

/** Among several columns of times none is assumed: the wrong one would leak the future. */
export function timeColumn(query: URLSearchParams, columns: SpineColumns): string | undefined {
  const times = columns.filter(({ isTime }) => isTime);
  return named(columns, query.get("time")) ?? (times.length === 1 ? times[0]?.name : undefined);
}

export const keyParam = (key: string): string => `key.${key}`;

export function keyColumn(query: URLSearchParams, columns: SpineColumns, key: string): string | undefined {
  return named(columns, query.get(keyParam(key))) ?? named(columns, key);
}

export interface Ingredients {
  readonly features: readonly string[];
  readonly keys: readonly string[];
  readonly file: File | undefined;
  /** The spine's, once it has been read. */
  readonly columns: SpineColumns | undefined;
}

/** @returns The call or, in words, what is still to be chosen. */
export function recipeOf(query: URLSearchParams, { keys, file, columns, ...chosen }: Ingredients): Recipe | string {
  const text = (name: string): string | undefined => query.get(name) || undefined;
  const kind = kindOf(query);
  const { stem } = KINDS[kind];
  const features = chosen.features.length > 0 ? [...chosen.features] : undefined;
  const prep = kind === "join" ? text("prep") : undefined;
  if (!features && prep === undefined) return "Pick some features";
  const knownAt = text("knows") === "earlier" ? text("knownAt") : undefined;
  if (text("knows") === "earlier" && knownAt === undefined) return "Say what the store may know: a run or a time";

  if (kind !== "join") {
    const time = kind === "history" ? { history: true, start: text("start"), end: text("end") } : { at: text("at") };
    const join = text("join") === "inner" ? "inner" : undefined;
    return { kind, stem, operation: "dataset.export", input: { features, ...time, join, knownAt } };
  }
  const spine = spineOf(query, file);
  if (!spine || !columns) return "Choose a spine: your rows of keys, times and labels";
  const time = timeColumn(query, columns);
  if (time === undefined) return "Choose the spine's column of times";
  const mapping: [string, string][] = [];
  for (const key of keys) {
    const column = keyColumn(query, columns, key);
    if (column === undefined) return `Choose the spine's column for ${key}`;
    if (!sameName(column, key)) mapping.push([key, column]);
  }
  const input = {
    ...spine,
    time,
    features,
    keys: mapping.length > 0 ? Object.fromEntries(mapping) : undefined,
    knownAt: text("knows") === "spine" ? "spine" : knownAt,
    prep,
    mixedVersions: query.has("mixedVersions") || undefined,
  };
  return { kind, stem, file, operation: "dataset.join", input };
}

/** Equal for calls that give the same rows. */
export function keyOf({ input, file }: { readonly input: unknown; readonly file?: File | undefined }): string {
  return JSON.stringify([input, file?.name, file?.size, file?.lastModified]);
}
