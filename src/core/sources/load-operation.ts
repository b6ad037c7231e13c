import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { DATA_FILES } from "../files/formats.ts";
import type { StoreContext } from "../store-access.ts";
import { withSpooled } from "./given-rows.ts";
import { type GivenFile, identifyFiles, LoadInput, LoadOutput, loadSource } from "./load.ts";

function presentSetAside({
  rowsRead,
  rowsBad,
  rowsDuplicate,
  errorTable,
  warningTable,
  examples,
}: LoadOutput): Block[] {
  const parts = [
    ...(rowsBad > 0 ? [`${plural(rowsBad, "bad row")} in ${errorTable}`] : []),
    ...(rowsDuplicate > 0 ? [`${plural(rowsDuplicate, "duplicate")}${warningTable ? ` in ${warningTable}` : ""}`] : []),
  ];
  if (parts.length === 0) return [];
  return [
    show.text(`Of ${plural(rowsRead, "row")} read, set aside ${parts.join(" and ")}.`),
    ...(examples.length > 0 ? [show.table(examples, ["file", "line", "column", "value", "cause"])] : []),
  ];
}

function present(result: LoadOutput): Block[] {
  const { name, files, filesSkipped, changed, rowsLoaded, rowsRemoved, rowCount, time, columns, warnings } = result;
  const changes = changed.length > 0 ? [show.table(changed, ["path", "rowsBefore", "rowsAfter"])] : [];
  if (!result.applied) {
    const plan = `This would load ${plural(files, "file")} into ${name}, and replace the rows of ${changed.length}:`;
    return [show.text(plan), ...changes, ...show.warnings(warnings)];
  }
  return [
    show.text(
      `Loaded ${plural(rowsLoaded, "row")}${files > 0 ? ` from ${plural(files, "file")}` : ""} into ${name}${rowCount === rowsLoaded ? "" : `, which now has ${plural(rowCount, "row")}`}.`,
    ),
    ...presentSetAside(result),
    ...(filesSkipped > 0 ? [show.text(`Left out ${plural(filesSkipped, "file")} that it had loaded already.`)] : []),
    ...(changed.length > 0
      ? [show.text(`Removed ${plural(rowsRemoved, "earlier row")} of ${plural(changed.length, "changed file")}.`)]
      : []),
    ...(changed.length === 0 && rowsRemoved > 0
      ? [show.text(`They replaced ${plural(rowsRemoved, "row")} with the same keys.`)]
      : []),
    show.table(
      columns.map((column) => ({ ...column, role: column.name === time ? "time" : undefined })),
      ["name", "type", "role"],
    ),
    ...show.warnings(warnings),
  ];
}

export const sourceLoad = defineOperation({
  name: "source.load",
  summary: "Load files or rows into a source table",
  description:
    "All the files load, or none do. Name the time column, so that each run sees only the rows from before its instant. " +
    "An append skips files that it has loaded. If one has changed, it only previews until confirmed, and then replaces that file's rows. " +
    "A merge replaces the rows that have the same keys. " +
    "Later loads keep the time column, types, decimal and dateFormat unless they are given anew.",
  effect: "write",
  job: true,
  positional: ["name", "files"],
  bulk: "rows",
  input: LoadInput,
  output: LoadOutput,
  examples: [
    { name: "sales", files: ["retail/*.csv"], time: "InvoiceDate" },
    { name: "sales", files: ["2011-04-01.csv"], ifExists: "append" },
    { name: "shops", rows: [{ shop: 1, city: "Leeds" }] },
    { name: "shops", rows: [{ shop: 1, city: "York" }], ifExists: "merge", keys: ["shop"] },
  ],
  async run(input, context: StoreContext) {
    const { store, paths, progress } = context;
    const loadFrom = (given: readonly GivenFile[], format = input.format): Promise<LoadOutput> =>
      store.write({ domain: input.domain, files: given.map(({ written }) => written) }, (db, definitions) =>
        loadSource(db, definitions, { ...input, format }, given, { onProgress: progress }),
      );
    if (input.rows && !input.files) {
      return withSpooled(input.rows, input, context, (spool) => {
        progress({ done: 0, total: 1, message: "Loading the rows" });
        return loadFrom(spool ? [{ written: spool.path }] : [], spool?.format);
      });
    }
    if (!input.files || input.rows) {
      const message = input.files
        ? `Give either "files" or "rows" to load, not both.`
        : `There is nothing to load into a source named "${input.name}". Give its name, and then "files" or "rows".`;
      throw new AlmanacError("INVALID_INPUT", message, { fields: ["files"] });
    }
    const files = await paths.expand(input.files, DATA_FILES);
    progress({ done: 0, total: 1, message: `Loading ${plural(files.length, "file")}` });
    return loadFrom(await identifyFiles(files, store.engine.location));
  },
  present,
  verdict: ({ applied }) => (applied ? undefined : "notice"),
});
