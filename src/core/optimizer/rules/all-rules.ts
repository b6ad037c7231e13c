import { AGGREGATION_RULES } from "./aggregation/rules.ts";
import type { Rule } from "./rule.ts";

/** At each step the first rule that applies is taken, so those that tidy come before those that reshape. */
export const RULES: readonly Rule[] = [...AGGREGATION_RULES];
