import { skillsFolder, skillText } from "../skills/support.ts";
import { newStore } from "../support/store.ts";
import { say } from "./scripted.ts";

/** No planner sees the equality in it, so it pairs every row with every row. */
const HIDDEN = "case when a.k = b.k then 1 else 0 end = 1";
export const SLOW = `select a.k, count(*) as n, max(b.note) as note\nfrom events as a\njoin events as b on ${HIDDEN}\ngroup by a.k`;
export const RIGHT = SLOW.replace(HIDDEN, "a.k = b.k");
/** The same on the real rows, none of which lacks a note. */
export const WRONG = RIGHT.replace("count(*)", "count(b.note)");
export const BROKEN = RIGHT.replace("b.note", "b.noet");

export const offer = (sql, why = "It joins by hashing.") => say(JSON.stringify({ why, sql }));
export const taskOf = ({ messages }) => JSON.parse(messages.at(-1).content);

export async function slowStore(rows = 4000) {
  const made = await newStore();
  const events = Array.from({ length: rows }, (_, at) => [at % (rows / 2), `secret${at}`]);
  await made.load("events", ["k,note", ...events, ""].join("\n"));
  await made.store.process.define({ name: "pairs", entity: ["k"], sql: SLOW });
  return made;
}

/** Settings under which only the model offers candidates, whatever rules there are. */
export const withoutRules = () => ({
  skills: skillsFolder({
    fast: skillText("fast", "metadata:\n  goal: optimize\n  steps: explain model\n"),
    "qo-skill-simplify": skillText("qo-skill-simplify", "metadata:\n  steps: model\n"),
  }),
});
