import { impute } from "./impute.ts";
import { scale } from "./scale.ts";

// biome-ignore format: one a line
export const preprocessors = [
  impute,
  scale,
] as const;
