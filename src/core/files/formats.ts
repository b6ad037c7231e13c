import { z } from "zod";

/** The files that a folder stands for. */
export const DATA_FILES = "*.{csv,tsv,parquet,jsonl,ndjson}";

/** What a user can say about files that are ambiguous. Loads and spines both take these fields. */
export const fileOptionsInput = {
  format: z.enum(["csv", "parquet", "jsonl"]).optional().describe("The format, when the extension does not tell"),
};
export type FileOptions = z.output<z.ZodObject<typeof fileOptionsInput>>;

export interface FileReading {
  /** Absolute paths of files that exist. */
  readonly paths: readonly string[];
  readonly options: FileOptions;
  /** Types by column name, whatever its case. A text column listed here is read as that type, never a guessed one. */
  readonly declared?: Readonly<Record<string, string>>;
  /** Lets a declared integer column come back as a floating-point one, when its values need that. */
  readonly widen?: boolean;
  /** A column that must exist and hold dates or times. With `required`, a row without one fails with `NULL_TIME`. */
  readonly time?: { readonly column: string; readonly required: boolean } | undefined;
}

export interface FileWriting {
  readonly path: string;
  readonly format: "csv" | "parquet";
}
