import { AGGREGATION_RULES } from "./aggregation/rules.ts";
import { havingToWhere, pushFilter } from "./earlier-filters.ts";
import { firstRow } from "./first-row.ts";
import { rangeFilter } from "./ranges/range-filter.ts";
import type { Rule } from "./rule.ts";
import { caseToFunction } from "./tidy/case-to-function.ts";
import { constantConditions, doubleNegation, orToIn } from "./tidy/conditions.ts";
import { flatten } from "./tidy/flatten.ts";
import { needlessDistinct, needlessOrder, unionAll } from "./tidy/needless.ts";
import { needlessCase } from "./tidy/needless-case.ts";
import { unusedColumns, unusedJoin, unusedWith } from "./tidy/unused.ts";
import { windowsToGroups } from "./windows-to-groups.ts";

/** At each step the first rule that applies is taken, so those that tidy come before those that reshape. */
export const RULES: readonly Rule[] = [
  unusedWith,
  constantConditions,
  doubleNegation,
  caseToFunction,
  needlessCase,
  rangeFilter,
  orToIn,
  needlessOrder,
  unusedJoin,
  flatten,
  unusedColumns,
  havingToWhere,
  windowsToGroups,
  needlessDistinct,
  unionAll,
  ...AGGREGATION_RULES,
  pushFilter,
  firstRow,
];
