import type { Output } from "../../api/types.ts";

export const ORIGINS: Readonly<Record<Output<"source.show">["origin"], string>> = {
  loaded: "Loaded rows",
  existing: "Existing table",
  query: "Query",
  folder: "Folder of files",
};
