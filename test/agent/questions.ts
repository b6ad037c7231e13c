import { readFileSync } from "node:fs";

/** Their answers are lists, so any citation may be the right one. */
const LISTS = ["search", "summary", "dataset"];
const ABOUT_ONE = ["definition", "explain", "lineage", "usage", "none"];

export const readQuestions = (file) =>
  readFileSync(file, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Asks each question in one new thread, and gives the last reply. */
export async function converse(store, ...questions) {
  let reply;
  for (const question of questions) reply = await store.ask({ question, thread: reply?.thread });
  return reply;
}

/** Citations that the catalog lacks, and names in backticks that are not cited. */
export async function inventedIn({ answer, citations }, store) {
  const { hits } = await store.search({ query: "*", limit: 1000 });
  const written = [...answer.replaceAll(/^(`{3,})sql\n.*?\n\1$/gms, "").matchAll(/`([^`]+)`/g)].map(([, name]) => name);
  return [
    ...citations
      .filter(({ kind, name }) => !hits.some((hit) => hit.kind === kind && hit.name === name))
      .map(({ name }) => name),
    ...written.filter((name) => !citations.some((citation) => citation.name === name)),
  ];
}

/**
 * `intent` is over all questions, `cited` over those with a right object, and `admitted` over those that ask about
 * one thing which is not there. Each is [right, of].
 */
export async function evaluate(questions, stores) {
  const score = { intent: [0, 0], cited: [0, 0], admitted: [0, 0], invented: [], misses: [] };
  for (const { store, turns, intent, cites } of questions) {
    const reply = await converse(stores[store], ...turns);
    const names = reply.citations.map(({ name }) => name).slice(0, LISTS.includes(intent) ? undefined : 1);
    const checks = {
      intent: reply.intent === intent,
      ...(cites.length > 0 && { cited: names.some((name) => cites.includes(name)) }),
      ...(cites.length === 0 &&
        ABOUT_ONE.includes(intent) && { admitted: names.length === 0 || reply.answer.startsWith("I do not know") }),
    };
    for (const [check, isRight] of Object.entries(checks)) {
      score[check][0] += Number(isRight);
      score[check][1] += 1;
    }
    score.invented.push(...(await inventedIn(reply, stores[store])));
    if (Object.values(checks).includes(false)) {
      score.misses.push(
        `${turns.join(" >> ")}: wanted ${intent} ${cites.join("|")}, got ${reply.intent} ${names.slice(0, 3)}`,
      );
    }
  }
  return score;
}

export const share = ([right, of]) => right / of;

export function report(title, { intent, cited, admitted, invented, misses }) {
  const spell = (pair) => `${pair.join("/")} (${(100 * share(pair)).toFixed(1)}%)`;
  const figures = `intent ${spell(intent)}, cited ${spell(cited)}, admitted ${spell(admitted)}, invented ${invented.length}`;
  return [`${title}: ${figures}`, ...misses.map((miss) => `  ${miss}`)].join("\n");
}
