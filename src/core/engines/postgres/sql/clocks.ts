import type { Node } from "libpg-query";
import { callsIn } from "./calls.ts";
import { all, as, namesOf } from "./syntax-tree.ts";

export const CLOCK_FUNCTIONS: ReadonlySet<string> = new Set([
  "clock_timestamp",
  "now",
  "statement_timestamp",
  "timeofday",
  "transaction_timestamp",
  "uuidv7",
]);

const CLOCK_WORD = /(?<![a-z])(now|today|tomorrow|yesterday)(?![a-z])/i;
/** What may stand beside such a word in a time, a range or an array. */
const TIME_WORDS =
  /now|today|tomorrow|yesterday|allballs|infinity|null|zulu|utc|gmt|[a-z]{1,2}[sd]t|[ap]m|at|on|[a-z]+\/[\w/]+|[tz]/gi;
const TEXT_TYPES = /^(text|varchar|bpchar|jsonb?)$/;
const TIME_TYPES = /^(date|time|ts(tz)?(multi)?range)/;

/** Each way in which the tree reads the wall clock, spelled for a message. */
export function clocksIn(tree: unknown): string[] {
  const words = all("SQLValueFunction", tree).map(({ op = "" }) => op.replaceAll(/^SVFOP_|_N$/g, "").toLowerCase());
  // age(x) counts from today.
  const calls = callsIn(tree).filter(
    ({ name, argumentCount, onRow }) => !onRow && (name === "age" ? argumentCount < 2 : CLOCK_FUNCTIONS.has(name)),
  );
  return [...words, ...calls.map(({ name }) => `${name}()`), ...clockLiteralsIn(tree)];
}

/**
 * As a time, 'today' is read off the clock, and in `day = 'today'` only the server knows whether it is one. So such a
 * literal counts unless it is cast to text, and that text is not made a time again.
 */
function clockLiteralsIn(tree: unknown): string[] {
  const conversions = [
    ...all("TypeCast", tree).map(({ typeName, arg }) => ({ type: namesOf(typeName?.names).at(-1) ?? "", arg })),
    ...all("FuncCall", tree).map(({ funcname, args }) => ({ type: namesOf(funcname).at(-1) ?? "", arg: args?.[0] })),
  ];
  const literalsUnder = (types: RegExp): Set<unknown> =>
    new Set(conversions.filter(({ type }) => types.test(type)).map(({ arg }) => as("A_Const", withoutCasts(arg))));
  const [texts, times] = [literalsUnder(TEXT_TYPES), literalsUnder(TIME_TYPES)];
  return all("A_Const", tree).flatMap((literal) => {
    const value = literal.sval?.sval ?? "";
    if (!CLOCK_WORD.test(value)) return [];
    if (times.has(literal)) return [`'${value}'`];
    const mayBeTime = !texts.has(literal) && !/[a-z%]/i.test(value.replaceAll(TIME_WORDS, ""));
    return mayBeTime ? [`'${value}' (if that is only text, write text '${value}')`] : [];
  });
}

function withoutCasts(node: Node | undefined): Node | undefined {
  const cast = as("TypeCast", node);
  return cast ? withoutCasts(cast.arg) : node;
}
