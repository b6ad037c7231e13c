import type { Output } from "../../api/types.ts";

export type Feature = Output<"feature.show">;
export type History = Output<"feature.history">;
export type Period = History["periods"][number];
export type Profile = Output<"feature.profile">["features"][number];

/** A feature's figures at one instant. Those that compare it with another instant are missing at that one. */
export type Snapshot = Omit<Profile, "name" | "type" | "kind" | "drift"> &
  Partial<Profile["drift"][number]> & { readonly asOf: string };

export const isTime = (kind: Profile["kind"]): boolean => kind === "date" || kind === "timestamp";
export const isNumeric = (kind: Profile["kind"]): boolean => ["integer", "decimal", "float"].includes(kind);
