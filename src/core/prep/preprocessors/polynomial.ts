import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { join, type Sql } from "../../sql/fragment.ts";
import { multipliable } from "../finite.ts";
import { definePreprocessor, type Inputs, NUMBERS } from "../preprocessor.ts";

/** Well within the 1,600 columns of a PostgreSQL table. */
const MOST_TERMS = 1000;

const options = z.strictObject({
  degree: z.number().int().min(2).max(10).default(2),
  interactionOnly: z.boolean().default(false).describe("No column twice in a term"),
});

interface Factor {
  readonly at: number;
  readonly name: string;
  readonly x: Sql;
}

/** In scikit-learn's order: by degree, then by the order of the columns. */
function termsOf(inputs: Inputs, { degree, interactionOnly }: z.output<typeof options>, dialect: Dialect): Factor[][] {
  const factors = inputs.map((input, at) => ({ at, name: input.name, x: multipliable(input, degree, dialect) }));
  const terms: Factor[][] = factors.map((factor) => [factor]);
  // The loop also reaches the terms that it adds.
  for (const term of terms) {
    if (terms.length > MOST_TERMS) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `${inputs.length} columns at degree ${degree} give more than ${MOST_TERMS} terms. Select fewer columns, or lower the degree.`,
      );
    }
    if (term.length === degree) break;
    const next = factors.slice((term.at(-1)?.at ?? 0) + Number(interactionOnly));
    terms.push(...next.map((factor) => [...term, factor]));
  }
  return terms;
}

function nameOf(term: readonly Factor[]): string {
  const powers = [...new Set(term)].map((factor) => {
    const power = term.filter((other) => other === factor).length;
    return power === 1 ? factor.name : `${factor.name}__POW_${power}`;
  });
  return powers.join("__X_");
}

export const polynomial = definePreprocessor({
  kind: "polynomial",
  options,
  fitted: z.object({}),
  takes: NUMBERS,
  combines: true,
  fit: () => Promise.resolve({}),
  outputs: (inputs, given, _fitted, dialect) =>
    termsOf(inputs, given, dialect).map((term) => ({
      name: nameOf(term),
      kind: "float",
      value: join(
        term.map(({ x }) => x),
        " * ",
      ),
      neverNaN: true,
    })),
});
