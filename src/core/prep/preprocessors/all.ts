import { binarize } from "./binarize.ts";
import { bins } from "./bins.ts";
import { cast, tryCast } from "./cast.ts";
import { clip } from "./clip.ts";
import { hashing } from "./hashing.ts";
import { impute } from "./impute.ts";
import { iterativeImpute } from "./iterative-impute.ts";
import { label } from "./label.ts";
import { multiLabel } from "./multi-label.ts";
import { normalize } from "./normalize.ts";
import { oneHot } from "./one-hot.ts";
import { pca } from "./pca.ts";
import { polynomial } from "./polynomial.ts";
import { power } from "./power.ts";
import { quantile } from "./quantile.ts";
import { scale } from "./scale.ts";
import { customSql } from "./sql.ts";
import { target } from "./target.ts";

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
  oneHot,
  label,
  multiLabel,
  hashing,
  target,
  cast,
  tryCast,
  customSql,
] as const;
