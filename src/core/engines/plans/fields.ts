import { type Fields } from "../../../kernel/json.ts";
import { type Condition, readCondition } from "./condition.ts";

// A pasted plan may hold anything, so each field of its nodes is checked as it is read.

export function nodesIn(value: unknown): Fields[] {
  return [value].flat().filter((item): item is Fields => typeof item === "object" && item !== null);
}

export function textIn(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Also from text such as `~1,200`. */
export function numberIn(value: unknown): number | undefined {
  const digits = textIn(value)?.replaceAll(/[~,]/g, "");
  const number = digits ? Number(digits) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** All of these together. Each is a text, a list of them, or missing. */
export function conditionIn(...values: unknown[]): Condition | undefined {
  const texts = values.flat().flatMap((value) => textIn(value) ?? []);
  return texts.length > 0 ? readCondition(texts.map((text) => `(${text})`).join(" and ")) : undefined;
}

/** The meaning of the first pattern that a text matches. */
export function meaningOf<const T>(text: string, meanings: readonly (readonly [RegExp, T])[]): T | undefined {
  return meanings.find(([pattern]) => pattern.test(text))?.[1];
}
