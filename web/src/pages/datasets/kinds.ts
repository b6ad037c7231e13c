import type { Output } from "../../api/types.ts";
import { formatInstant } from "../../ui/format.ts";

export type Listed = Output<"dataset.list">["datasets"][number];

export const KIND_NAMES: Readonly<Record<Listed["type"], string>> = {
  join: "training set",
  snapshot: "snapshot",
  history: "history",
  spine: "spine",
  prepared: "prepared table",
  "prepared view": "prepared view",
};

/** When a view shows its features, with its instants written as elsewhere. */
export const timeOf = ({ at }: Listed): string | undefined =>
  at?.replaceAll(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, formatInstant);
