/** How a result reads to a person. An operation says what to show; each surface decides how it looks. */
export type Block =
  | {
      readonly kind: "text" | "heading" | "warning" | "sql";
      readonly text: string;
      /** Of a block that is laid out as SQL is, but holds something else. */
      readonly language?: "diff" | "text";
    }
  | { readonly kind: "fields"; readonly fields: Readonly<Record<string, unknown>> }
  | { readonly kind: "table"; readonly columns: readonly string[]; readonly rows: readonly (readonly unknown[])[] };

export const show = {
  text: (text: string): Block => ({ kind: "text", text }),
  heading: (text: string): Block => ({ kind: "heading", text }),
  sql: (text: string): Block => ({ kind: "sql", text }),
  /** Lines that must keep their layout, such as a tree's. */
  lines: (lines: readonly string[]): Block => ({ kind: "sql", text: lines.join("\n"), language: "text" }),
  diff: (text: string): Block => ({ kind: "sql", text, language: "diff" }),
  warnings: (texts: readonly string[]): Block[] => texts.map((text) => ({ kind: "warning", text })),

  /** Label and value, one a line. Those with nothing to say are left out. */
  fields: (fields: Readonly<Record<string, unknown>>): Block => ({
    kind: "fields",
    fields: Object.fromEntries(
      Object.entries(fields).filter(([, value]) => (Array.isArray(value) ? value.length > 0 : (value ?? "") !== "")),
    ),
  }),

  /** `null` is a NULL value and `undefined` an empty cell. With no rows, `whenEmpty` shows in place of the table. */
  table: <Row extends object>(
    rows: readonly Row[],
    columns: readonly (keyof Row & string)[],
    whenEmpty?: string,
  ): Block =>
    rows.length === 0 && whenEmpty !== undefined
      ? { kind: "text", text: whenEmpty }
      : { kind: "table", columns, rows: rows.map((row) => columns.map((column) => row[column])) },
};
