const AREAS: Readonly<Record<string, string>> = {
  feature: "features",
  process: "processes",
  run: "runs",
  source: "sources",
  entity: "entities",
  calendar: "calendars",
  segments: "segments",
  dataset: "datasets",
  ingestion: "ingestion",
  pipeline: "pipelines",
};

/** The page of an object, if its kind has one. A column is shown with its source, where that is known. */
export function pathOf(kind: string, name: string | number, parent?: string): string | undefined {
  if (kind === "column") return pathOf("source", parent ?? String(name).replace(/\.[^.]*$/, ""));
  return Object.hasOwn(AREAS, kind) ? `/${AREAS[kind]}/${encodeURIComponent(name)}` : undefined;
}

export function withQuery(
  path: string,
  query: Readonly<Record<string, string | readonly string[] | undefined>>,
): string {
  const pairs = Object.entries(query).flatMap(([name, values = []]) => [values].flat().map((value) => [name, value]));
  return pairs.length === 0 ? path : `${path}?${new URLSearchParams(pairs).toString()}`;
}
