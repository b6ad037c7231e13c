import { namesIn } from "../../plans/condition.ts";
import { conditionIn, meaningOf, numberIn } from "../../plans/fields.ts";
import {
  CONFIDENCES,
  type Join,
  MOST_STEPS,
  type Plan,
  type PlanStep,
  type Spool,
  type StepKind,
} from "../../plans/plan.ts";
import { type Numbered, numberedSteps, PARALLEL, proseOf } from "./prose.ts";

// Every repetition here is bounded, or cannot overlap what follows it, so that reading takes linear time.
const NAME = String.raw`(?:"[^"]{1,128}"|[\p{L}_#$][\p{L}\p{N}_#$]{0,127})`;
const PATH = String.raw`${NAME}\.${NAME}`;
const SOURCE = new RegExp(
  String.raw`\b(?:from|joined to) ([\w ,()-]{1,100}? of )?(?:join index table )?(?:Spool (\d{1,9})( \(Last Use\))?|(${PATH}|${NAME}(?= by way of)))`,
  "giu",
);
const VIEW = new RegExp(` in view (${PATH})`, "iu");
/** As in `db.t in view db.v.column`. */
const COLUMN_IN_VIEW = new RegExp(String.raw` in view (?:${NAME}\.){1,2}`, "giu");
const TARGET = new RegExp(String.raw`\b(?:into|to|of|from) (${PATH})`, "u");
const LOCK = new RegExp(
  String.raw` (${PATH})(?: in view ${PATH})?(?: in \w{1,128})? for (access|read|write|exclusive)\b(?! use on| on a (?:reserved )?Row ?Hash)`,
  "giu",
);
const WANTED = new RegExp(
  String.raw`COLLECT STAT(?:ISTIC)?S (?:COLUMN ?\(([^()]{1,2000})\) ON (${PATH})|(?:ON )?(${PATH}) COLUMN ?\(?([^();.]{1,2000}))`,
  "giu",
);

const BOOKKEEPING = /^(?:(?:first|next|finally),? )?we (?:lock|send out an END TRANSACTION)\b/i;
const ACTION = /\b[Ww]e do an? (?:[\w-]{1,20} ){0,2}?([A-Z]{3,20}(?: [A-Z]{3,20}){0,2})\b(?!-)/;
const METHOD = /\b(?:(left|right|full) outer )?joined using an? ([a-z -]{0,60}?join)\b/i;
const RESULT = /\b(?:into|placed in) Spool \d/i;
const ABOUT_SPOOLS =
  /\b(into |placed in |and |size of )?Spool (\d{1,9})( \(Last Use\))?|\b(built locally|duplicated on|redistributed)|\bestimated (?:with ([a-z ]{2,10}) confidence )?to be ([\d,]{1,30}) rows?(?: \(([\d,]{1,30}) bytes\))?/gi;
const DURATION = String.raw` is ((?:[\d,.]{1,30} (?:hour|minute|second)s?(?:,? and |, | )?){1,3})`;
const STEP_TIME = new RegExp(`time for this step${DURATION}`, "i");
const TOTAL_TIME = new RegExp(`total estimated time${DURATION}`, "i");
const SECONDS: Readonly<Record<string, number>> = { h: 3600, m: 60, s: 1 };

/** Of one step. Three is the most that is known. */
const MOST_SPOOLS = 8;

const KINDS: readonly (readonly [RegExp, StepKind])[] = [
  [/^retrieve/, "materialize"],
  [/join/, "join"],
  [/^sum/, "aggregate"],
  [/^stat/, "window"],
  [/^sort/, "sort"],
  [/^(merge|insert|update|delete)/, "write"],
];
const METHODS: readonly (readonly [RegExp, Join["method"]])[] = [
  [/product/, "product"],
  [/hash/, "hash"],
  [/merge/, "merge"],
  [/nested|row ?id/, "index"],
];
const JOIN_KINDS: readonly (readonly [RegExp, Join["kind"]])[] = [
  [/inclusion/, "semi"],
  [/exclusion/, "anti"],
  [/^left/, "left"],
  [/^right/, "right"],
  [/^full/, "full"],
];
const MOVEMENTS: readonly (readonly [RegExp, Spool["movement"]])[] = [
  [/^built/i, "local"],
  [/^duplicated/i, "duplicated"],
  [/^redistributed/i, "redistributed"],
];
const NOTES: readonly (readonly [RegExp, string])[] = [
  [
    /\bdynamic (?:plan|explain)\b|\bplan fragment\b/i,
    "This is a dynamic plan: its later steps were chosen from the results of earlier ones.",
  ],
  [
    /\bthresholds?\b|\bIPE\b[^.]{0,40}\bdisabled\b/i,
    "The request is eligible for incremental planning, which does not apply here: this static plan is the one that runs.",
  ],
  [
    /\bincremental planning\b/i,
    "This is the static plan of a request that is eligible for incremental planning, so the plan that runs may differ.",
  ],
];

function secondsIn(text: string, pattern: RegExp): number | undefined {
  const parts = [...(pattern.exec(text)?.[1] ?? "").matchAll(/([\d,.]{1,30}) ([hms])/gi)];
  const seconds = parts.map(([, count, unit = ""]) => (numberIn(count) ?? 0) * (SECONDS[unit.toLowerCase()] ?? 0));
  return seconds.length > 0 ? seconds.reduce((total, part) => total + part) : undefined;
}

function tableAt(path: string): Pick<PlanStep, "schema" | "table"> {
  const [table, schema] = namesIn(path).toReversed();
  return { schema, table };
}

type Written = { -readonly [Field in keyof Spool]: Spool[Field] } & Pick<PlanStep, "confidence"> & { isWork: boolean };

/** A movement or a size is that of the last spool named. Skew handling writes two, and a window has a work spool. */
function spoolsIn(text: string): Written[] {
  const written = new Map<number, Written>();
  let current: Written | undefined;
  for (const [, lead, digits, lastUse, moves, confidence, rows, bytes] of text.matchAll(ABOUT_SPOOLS)) {
    if (digits !== undefined) {
      const number = Number(digits);
      if (lead !== undefined && !written.has(number)) written.set(number, { number, isWork: lastUse !== undefined });
      current = written.get(number) ?? current;
    } else if (current && moves !== undefined) current.movement = meaningOf(moves, MOVEMENTS);
    else if (current) {
      const stated = CONFIDENCES.find((known) => known === confidence?.toLowerCase());
      Object.assign(current, { rows: numberIn(rows), bytes: numberIn(bytes), confidence: stated });
    }
  }
  return [...written.values()].slice(0, MOST_SPOOLS);
}

/** Follows the spools: a step's inputs are its tables, and the steps that wrote what it reads. */
class Reader {
  /** The steps that none has read yet. */
  readonly roots = new Set<PlanStep>();
  readonly #conditions: readonly string[];
  readonly #writers = new Map<number, PlanStep[]>();

  constructor(conditions: readonly string[]) {
    this.#conditions = conditions.map((text) => text.replaceAll(COLUMN_IN_VIEW, "."));
  }

  read({ number, text }: Numbered): void {
    const action = ACTION.exec(text)?.[1]?.toLowerCase() ?? (/\bwe spoil\b/i.test(text) ? "spoil" : "other");
    const [result, method] = [RESULT.exec(text), METHOD.exec(text)];
    const head = text.slice(0, Math.min(result?.index ?? Infinity, method?.index ?? Infinity));
    const named = [...head.matchAll(SOURCE)].slice(0, 2);
    const sources = named.map((source, at) => this.#source(source, head.slice(source.index, named[at + 1]?.index)));

    const written = result ? spoolsIn(text.slice(result.index)) : [];
    const results = written.filter(({ isWork }) => !isWork);
    const sizes = results.flatMap(({ rows }) => rows ?? []);
    const kind = method ? "join" : (meaningOf(action, KINDS) ?? "other");
    const [only] = sources;
    const isScan = kind === "materialize" && sources.length === 1 && only?.kind === "scan";
    const step: PlanStep = {
      kind,
      inputs: sources,
      ...(isScan ? only : {}),
      ...(kind === "write" ? tableAt(TARGET.exec(head)?.[1] ?? "") : {}),
      ...(method ? this.#join(method, text.slice(method.index, result?.index)) : { operation: action }),
      number,
      rows: sizes.length > 0 ? sizes.reduce((total, rows) => total + rows) : undefined,
      confidence: results[0]?.confidence,
      cost: secondsIn(text, STEP_TIME),
      sorts: /\bSORT to\b/.test(text) || undefined,
      spools:
        written.length > 0
          ? written.map(({ number: spool, movement, rows, bytes }) => ({ number: spool, movement, rows, bytes }))
          : undefined,
    };
    this.roots.add(step);
    for (const spool of results) this.#writers.set(spool.number, [...(this.#writers.get(spool.number) ?? []), step]);
  }

  #conditionsIn(text: string): (string | undefined)[] {
    return [...text.matchAll(/⟦(\d+)⟧/g)].map(([, index]) => this.#conditions[Number(index)]);
  }

  #source([, partitions = "", spool, lastUse, path = ""]: RegExpExecArray, text: string): PlanStep {
    const filter = conditionIn(this.#conditionsIn(text));
    if (spool === undefined) {
      const isIndexed = /\bby way of (?:the |an? )?(?:[\w-]{1,20} ){0,3}?(?:index|hash value|row ?ids?)\b/i.test(text);
      const isPruned = /partition/i.test(partitions) && !/^all\b|^\d+ column partitions of/i.test(partitions);
      const access = isIndexed ? "index" : isPruned ? "partitions" : "full";
      const { table: view } = tableAt(VIEW.exec(text)?.[1] ?? "");
      return { kind: "scan", operation: "retrieve", ...tableAt(path), view, access, filter, inputs: [] };
    }
    const rows = this.#spool(Number(spool));
    // A spool's number is free again after its last use.
    if (lastUse) this.#writers.delete(Number(spool));
    return filter ? { kind: "filter", operation: "filter", filter, inputs: [rows] } : rows;
  }

  /** Only the first reader has a spool's writers as its inputs, so that the plan stays a tree. */
  #spool(number: number): PlanStep {
    const writers = this.#writers.get(number) ?? [];
    const sizes = writers.map(({ spools }) => spools?.find((spool) => spool.number === number)?.rows);
    const rows = sizes.reduce(
      (total, size) => (total === undefined || size === undefined ? undefined : total + size),
      sizes.length > 0 ? 0 : undefined,
    );
    const fresh = writers.filter((writer) => this.roots.delete(writer));
    const operation = `spool ${number}`;
    if (fresh.length === 0) return { kind: "reuse", operation, rows, origin: writers[0], inputs: [] };
    return (writers.length === 1 && fresh[0]) || { kind: "union", operation, rows, inputs: fresh };
  }

  #join([, outer, name = ""]: RegExpExecArray, sentence: string): Pick<PlanStep, "operation" | "join"> {
    const operation = `${outer ? `${outer} outer ` : ""}${name}`.toLowerCase();
    // An outer join may first state a condition for the rows that do not match.
    const [text] = this.#conditionsIn(/join condition of ⟦\d+⟧/i.exec(sentence)?.[0] ?? "");
    const isCross = text?.replaceAll(/[() ]/g, "") === "1=1";
    const kind = meaningOf(operation, JOIN_KINDS) ?? (isCross ? "cross" : "inner");
    const condition = isCross ? undefined : conditionIn(text);
    return { operation, join: { method: meaningOf(operation, METHODS) ?? "other", kind, condition } };
  }
}

function lockNotes(text: string): string[] {
  const locks = [...text.matchAll(LOCK)].flatMap(([, path = "", mode = ""]) =>
    path.includes("pseudo table") ? [] : `${path} for ${mode.toLowerCase()}`,
  );
  return locks.length > 0 ? [`Locks: ${[...new Set(locks)].slice(0, 20).join(", ")}.`] : [];
}

/** Turns EXPLAIN's numbered prose into a tree. It takes any text: a step of an unknown kind is kept, as `other`. */
export function readPlan(explained: string): Plan {
  const { text, conditions } = proseOf(explained);
  const steps = numberedSteps(text);
  const reader = new Reader(conditions);
  for (const step of steps.slice(0, MOST_STEPS)) {
    if (ACTION.test(step.text) || !(BOOKKEEPING.test(step.text) || PARALLEL.test(step.text))) reader.read(step);
  }
  const wanted = [...text.matchAll(WANTED)].map(([, first, path, otherPath, second]) => {
    const { schema = "", table = "" } = tableAt(path ?? otherPath ?? "");
    return { schema, table, columns: namesIn(first ?? second ?? "") };
  });
  const preamble = text.slice(0, text.indexOf(steps[0]?.text.slice(0, 40) ?? ""));
  const planning = meaningOf(preamble, /\bstatic plan\b/i.test(preamble) ? NOTES.slice(1) : NOTES);
  const notes = [
    ...(planning === undefined ? [] : [planning]),
    ...lockNotes(text),
    ...(steps.length > MOST_STEPS ? [`Only the first ${MOST_STEPS} steps were read.`] : []),
  ];
  return { engine: "teradata", steps: [...reader.roots], cost: secondsIn(text, TOTAL_TIME), notes, wanted };
}
