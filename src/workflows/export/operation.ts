import { writeFile } from "node:fs/promises";
import { extname } from "node:path";
import { z } from "zod";
import { findDomain } from "../../core/browse/domains.ts";
import { domainsOf } from "../../core/browse/entities.ts";
import { CatalogView, knownAtInput, listFields } from "../../core/browse/view.ts";
import { drafted, writeAtomically } from "../../core/files/output.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";

const Format = z.enum(["markdown", "json", "csv", "html"]);
type Format = z.infer<typeof Format>;

const EXTENSIONS: Readonly<Record<string, Format>> = {
  ".md": "markdown",
  ".markdown": "markdown",
  ".json": "json",
  ".csv": "csv",
  ".html": "html",
  ".htm": "html",
};

/** The extension is always checked, so that a slip cannot put a page in the place of a store or a script. */
function formatOf(path: string, asked: Format | undefined): Format {
  const format = EXTENSIONS[extname(path).toLowerCase()];
  if (format === undefined) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"out" must end in .md, .json, .csv or .html, which ${path} does not. Nothing was written.`,
    );
  }
  if (format === (asked ?? format)) return format;
  throw new AlmanacError(
    "INVALID_INPUT",
    `"format" is ${asked}, but ${path} names a ${format} file. Leave "format" out, or change "out".`,
  );
}

export const docsExport = defineOperation({
  name: "docs.export",
  summary: "Export the catalog with its descriptions, definitions and lineage",
  description: 'It goes to the file "out", or is returned as text. The HTML is one page that needs no network.',
  effect: "write",
  effectOf: ({ out }) => (out === undefined ? "read" : "write"),
  positional: ["out"],
  input: z.strictObject({
    out: z.string().min(1).max(4096).optional().describe("A .md, .json, .csv or .html file to write or replace"),
    ifExists: z.enum(["fail", "replace"]).default("fail").describe("On a server, what to do when the file exists"),
    format: Format.optional().describe("Of the returned text; markdown when left out"),
    domain: listFields.domain,
    ...knownAtInput,
  }),
  output: z.object({
    format: Format,
    items: z.number(),
    bytes: z.number(),
    path: z.string().optional(),
    text: z.string().optional(),
  }),
  examples: [{ out: "catalog.html" }, { format: "csv" }],
  async run(input, context: StoreContext) {
    const path = input.out === undefined ? undefined : context.paths.resolve(input.out);
    const format = path === undefined ? (input.format ?? "markdown") : formatOf(path, input.format);
    if (path !== undefined && input.ifExists === "fail") context.paths.refuseUnseen(path);
    const [{ collectItems }, { renderers }] = await Promise.all([import("./collect.ts"), import("./render.ts")]);
    const items = await CatalogView.read(input, context, (view) => {
      if (input.domain !== undefined) findDomain(domainsOf(view.definitions), input.domain);
      return collectItems(view, context);
    });
    const text = renderers[format](items);
    const summary = { format, items: items.length, bytes: Buffer.byteLength(text) };
    if (path === undefined) return { ...summary, text };
    const file = drafted(context.paths.placeFor(path));
    await writeAtomically(file, () => writeFile(file.draft.path, text, { signal: context.signal }));
    return { ...summary, path };
  },
  // Shown as SQL is, so that no line is wrapped.
  present: ({ items, path, text }) => [
    text === undefined ? show.text(`Wrote ${plural(items, "item")} to ${path}.`) : show.sql(text),
  ],
});
