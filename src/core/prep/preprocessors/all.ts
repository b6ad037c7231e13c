import { impute } from "./impute.ts";
import { iterativeImpute } from "./iterative-impute.ts";
import { pca } from "./pca.ts";
import { power } from "./power.ts";
import { scale } from "./scale.ts";

// biome-ignore format: one a line
export const preprocessors = [
  impute,
  iterativeImpute,
  pca,
  power,
  scale,
] as const;
