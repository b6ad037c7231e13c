import type { Phrase } from "../../../sql/phrases/phrase.ts";
import { comparisonsIn, conjunctsOf, operandsOf } from "../../../sql/phrases/terms.ts";
import type { Link } from "./lookups.ts";

/**
 * Reads `o.a > r.a or (o.a = r.a and o.b < r.b)`, flat or nested and of any length, as the order in which it puts rows:
 * one comparison for each sort key, of which only the last may allow a tie.
 *
 * @param keyOf - The same for a value of the subquery's row and that value of the outer row. None if it is not such a pair.
 */
export function precedenceIn(
  condition: Phrase,
  keyOf: (inner: Phrase, outer: Phrase) => string | undefined,
): Link[] | undefined {
  const linkIn = (phrase: Phrase): (Link & { key: string }) | undefined =>
    comparisonsIn(phrase).flatMap(({ left, operator, right }) => {
      const key = keyOf(left, right);
      return key === undefined ? [] : { inner: left, operator, outer: right, key };
    })[0];
  const ways = alternativesOf(condition).toSorted((a, b) => a.length - b.length);
  const order: (Link & { key: string })[] = [];
  for (const way of ways) {
    const links = way.map(linkIn);
    const decider = links.find((link) => link && /^[<>]=?$/.test(link.operator));
    const tiesEarlier = order.every(
      ({ key, operator }) =>
        !operator.endsWith("=") && links.some((link) => link?.operator === "=" && link.key === key),
    );
    if (!decider || !tiesEarlier || links.length !== order.length + 1) return undefined;
    if (order.some(({ key }) => key === decider.key)) return undefined;
    order.push(decider);
  }
  return order.length > 1 ? order : undefined;
}

/** As an OR of ANDs. Of several ORs under one AND only the first is opened, so that the list stays short. */
function alternativesOf(condition: Phrase): Phrase[][] {
  return operandsOf(condition, "or").flatMap((way) => {
    const all = conjunctsOf(way);
    const choice = all.find((one) => operandsOf(one, "or").length > 1);
    const others = all.filter((one) => one !== choice);
    return choice ? alternativesOf(choice).map((more) => [...others, ...more]) : [all];
  });
}
