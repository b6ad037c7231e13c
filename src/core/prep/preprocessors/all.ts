import { binarize } from "./binarize.ts";
import { bins } from "./bins.ts";
import { clip } from "./clip.ts";
import { impute } from "./impute.ts";
import { iterativeImpute } from "./iterative-impute.ts";
import { normalize } from "./normalize.ts";
import { pca } from "./pca.ts";
import { polynomial } from "./polynomial.ts";
import { power } from "./power.ts";
import { quantile } from "./quantile.ts";
import { scale } from "./scale.ts";

// biome-ignore format: one a line
export const preprocessors = [
  impute,
  iterativeImpute,
  pca,
  power,
  scale,
  normalize,
  clip,
  quantile,
  bins,
  binarize,
  polynomial,
] as const;
