import { AlmanacError } from "../../kernel/errors.ts";
import { cast, Sql } from "../sql/fragment.ts";

const TERADATA_DIGITS = 15;

function withExponent(value: number): string {
  const text = String(value);
  return text.includes("e") ? text.replace("e+", "e") : `${text}e0`;
}

/** Teradata's literals have 15 digits at most, so a longer number is the sum of two. */
function forTeradata(value: number): string {
  const spelled = (part: number): string => part.toExponential().replace("e+", "e");
  const cut = (part: number): number => Number(part.toExponential(TERADATA_DIGITS - 1));
  const high = cut(value);
  if (high === value) return value < 0 ? `(${spelled(value)})` : spelled(value);
  return `(${spelled(high)} ${value < high ? "-" : "+"} ${spelled(cut(Math.abs(value - high)))})`;
}

/** A literal in double precision that keeps every bit, and can stand beside any operator. */
export function float(value: number): Sql {
  if (!Number.isFinite(value)) {
    throw new AlmanacError("INVALID_VALUE", `A fitted number is ${value}. Leave out infinite and extreme values.`);
  }
  return new Sql(({ name }) => {
    if (name === "teradata") return forTeradata(value);
    const text = name === "postgres" ? `${value}::float8` : withExponent(value);
    return value < 0 ? `(${text})` : text;
  });
}

/** An array of them. One text parses far faster than as many literals, and Trino takes only 254 of those. */
export function floats(values: readonly number[]): Sql {
  const list = values.join(",");
  return new Sql((dialect) => {
    if (dialect.name === "trino") return `cast(json_parse('[${list}]') as array(double))`;
    return cast(dialect.name === "postgres" ? `{${list}}` : `[${list}]`, `${dialect.types.float}[]`).render(dialect);
  });
}
