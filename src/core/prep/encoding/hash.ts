import type { Dialect } from "../../engines/dialect.ts";
import { cast, join, lengthOf, type Sql, sql } from "../../sql/fragment.ts";
import { intermediate } from "../terms.ts";

// Stored pipelines and trained models depend on these two. They must never change.
const [BASE, MODULUS] = [950_706_376n, 2_147_483_647n];
/** Characters are read so many at a time, until the text ends. */
const BLOCK = 8;
/** How many characters are read unless the user says, and at most. */
export const [CHARACTERS, MOST_CHARACTERS] = [64, 512];

function remainder(value: Sql, divisor: bigint | number, { name }: Dialect): Sql {
  return name === "teradata" ? sql`((${value}) mod ${divisor})` : sql`mod(${value}, ${divisor})`;
}

/** 0 for no character. */
function codeOf(character: Sql, { name }: Dialect): Sql {
  if (name === "trino") return sql`codepoint(cast(${character} || chr(0) as varchar(1)))`;
  return name === "teradata" ? sql`coalesce(ascii(${character}), 0)` : sql`ascii(${character})`;
}

/**
 * From 0 to `buckets - 1`, and NULL for NULL: the sum of each character's number times BASE to the power of its position,
 * modulo MODULUS. No hash is built into all the engines, so this one is plain arithmetic.
 *
 * @param characters - How many are read. Up to 2,000, the sum fits in 64 bits.
 */
export function bucketOf(value: Sql, characters: number, buckets: number, dialect: Dialect): Sql {
  const text = intermediate(dialect, "hashed", value);
  let weight = 1n;
  const weights = Array.from({ length: characters }, () => (weight = (weight * BASE) % MODULUS));
  const sum = dialect.name === "trino" ? sumInLoop(text, weights, dialect) : sumInBlocks(text, weights, dialect);
  return intermediate(
    dialect,
    "bucket",
    cast(remainder(remainder(sum, MODULUS, dialect), buckets, dialect), "INTEGER"),
  );
}

function term(text: Sql, position: Sql | number, weight: Sql | bigint, dialect: Dialect): Sql {
  return sql`${cast(codeOf(sql`substr(${text}, ${position}, 1)`, dialect), dialect.types.integer)} * ${weight}`;
}

function sumInBlocks(text: Sql, weights: readonly bigint[], dialect: Dialect): Sql {
  const terms = weights.map((weight, at) => term(text, at + 1, weight, dialect));
  const blocks: Sql[] = [];
  for (let start = 0; start < terms.length; start += BLOCK) {
    const [sum, length] = [join(terms.slice(start, start + BLOCK), " + "), lengthOf(text)];
    blocks.push(sql`case when ${length} > ${start} then ${sum} when ${length} <= ${start} then 0 end`);
  }
  return join(blocks, " + ");
}

/** Trino would plan the terms for seconds, and hundreds of them for minutes. */
function sumInLoop(text: Sql, weights: readonly bigint[], dialect: Dialect): Sql {
  const weight = sql`cast(json_parse(${`[${weights.join()}]`}) as array(bigint))[almanac_at]`;
  return sql`reduce(sequence(1, greatest(1, least(length(${text}), ${weights.length}))), cast(0 as bigint),
    (almanac_sum, almanac_at) -> almanac_sum + ${term(text, sql`almanac_at`, weight, dialect)}, almanac_sum -> almanac_sum)`;
}
