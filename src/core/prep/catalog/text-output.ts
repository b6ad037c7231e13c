import { z } from "zod";
import type { CallContext } from "../../../kernel/operation.ts";
import { outputPath, saveText } from "../../files/output.ts";
import { domainInput, objectName } from "../../schemas.ts";

export const versionInput = {
  name: objectName.describe("The pipeline"),
  version: z.number().int().min(1).optional().describe("The latest when left out"),
  ...domainInput,
};

export const effectOfOut = ({ out }: { readonly out?: string | undefined }): "read" | "write" =>
  out === undefined ? "read" : "write";

/** Checks `out` before the work. What it gives then writes the text there, and gives the path. */
export function writerFor(
  out: string | undefined,
  extension: string,
  { paths }: CallContext,
): ((text: string) => Promise<string>) | undefined {
  const path = outputPath(out, "out", [extension], paths);
  return path === undefined ? undefined : (text) => saveText(paths.placeFor(path), text).then(() => path);
}
