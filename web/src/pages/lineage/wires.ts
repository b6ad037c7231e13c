import type { Wire } from "./graph.ts";

/** What a column does to what reads it. */
const ROLE_WORDS: Readonly<Record<Wire["role"], string>> = {
  value: "gives its value to",
  filter: "filters",
  join: "joins",
  group: "groups",
  order: "orders",
  time: "places in time",
  rows: "gives its rows to",
};

export const endInWords = ({ name, column }: Wire["from"]): string =>
  column === undefined ? name : `${name}.${column}`;

export const wireInWords = ({ from, to, role }: Wire): string =>
  `${endInWords(from)} ${ROLE_WORDS[role]} ${endInWords(to)}`;
