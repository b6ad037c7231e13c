/** The kinds of thing that a catalog names. They are here since the MCP server lists its tools without loading `core/`. */
export const entryKinds = [
  "feature",
  "process",
  "source",
  "column",
  "dataset",
  "calendar",
  "segments",
  "pipeline",
  "entity",
  "domain",
] as const;
export type EntryKind = (typeof entryKinds)[number];

/** The kinds that have a `show` and a `list` operation. */
export const objectKinds = entryKinds.filter((kind) => kind !== "column");
export type ObjectKind = (typeof objectKinds)[number];
