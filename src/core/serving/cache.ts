import { hasCode } from "../../kernel/errors.ts";
import { bytesOf } from "../../kernel/settings.ts";
import type { Instant } from "../../kernel/time.ts";
import type { Marker, Session } from "../engines/engine.ts";
import type { HistoryReader } from "../history/read.ts";
import { HeldValues } from "./held-values.ts";
import type { GivenKey } from "./keys.ts";
import type { Answer, LookUp } from "./look-up.ts";
import { keyReadersOf, MemoryLookUp } from "./memory-look-up.ts";
import type { Revisions } from "./revisions.ts";
import { covers, type Survey, surveyOf } from "./survey.ts";

interface Request {
  readonly features: readonly string[];
  readonly keys: readonly GivenKey[];
  readonly domain?: string | undefined;
}

/** A call that SQL has just answered. */
interface Lesson {
  readonly request: Request;
  readonly lookUp: LookUp;
  readonly answer: Answer;
  readonly at: Instant;
  /** Whether `at` is the present. No other instant is worth loading. */
  readonly current: boolean;
  readonly marker: Marker;
  readonly revisions: Revisions;
}

/** A process that has been asked for, while it has one revision and nothing in it has expired. */
interface Entry {
  readonly revision: string;
  survey?: Survey;
  values?: HeldValues;
  /** Set while a call prepares it, and for good once that has failed. Other calls then keep to SQL. */
  claimed: boolean;
  lastUsed: number;
}

/** A list of features that memory can answer for as long as the store keeps its marker. */
interface Route {
  readonly marker: Marker;
  readonly entries: readonly Entry[];
  readonly lookUp: MemoryLookUp;
}

const MOST_ROUTES = 1024;
/** Values are loaded only if they will last several times as long as loading them takes. */
const LEAST_MICROSECONDS_PER_CELL = 3n;

const routeName = ({ domain, features }: Request): string => JSON.stringify([domain, features]);
const bytesIn = (entries: readonly Entry[]): number =>
  entries.reduce((sum, { survey }) => sum + (survey?.bytes ?? 0), 0);

/** Decides which processes' current values one open store holds in memory, and when they may be served. */
export class ServingCache {
  readonly #capacity: number;
  /** By process id. */
  readonly #entries = new Map<number, Entry>();
  readonly #routes = new Map<string, Route>();
  #uses = 0;

  /** @param size - As the `cacheSize` setting gives it. */
  constructor(size: string) {
    this.#capacity = bytesOf(size);
  }

  /** False until a second call, so that a program that makes only one takes no marker. */
  get inUse(): boolean {
    return this.#entries.size > 0;
  }

  /** @param asOf - `undefined` for the present. */
  mayServe(asOf: Instant | undefined): boolean {
    if (asOf === undefined) return this.#capacity > 0;
    return [...this.#entries.values()].some((entry) => serves(entry, asOf));
  }

  answer(request: Request, marker: Marker, at: Instant): Answer | undefined {
    const route = marker === undefined ? undefined : this.#routes.get(routeName(request));
    if (!route || route.marker !== marker || !route.entries.every((entry) => serves(entry, at))) return undefined;
    this.#touch(route.entries);
    return route.lookUp.answer(request.keys);
  }

  /** Forgets what has changed, and readies memory for the next such call if its processes were asked for before. */
  async learn(db: Session, { request, lookUp, answer, at, current, marker, revisions }: Lesson): Promise<void> {
    for (const [processId, { revision, survey }] of this.#entries) {
      if (revision !== revisions(processId) || (current && survey && !covers(survey, at))) this.#forget(processId);
    }
    const keyReaders = keyReadersOf(db.dialect, lookUp);
    if (!keyReaders) return;
    const readers = lookUp.selection.participants.map(({ reader }) => reader);
    const askedBefore = readers.every(({ process }) => this.#entries.has(process.id));
    const wanted = new Map(readers.map((reader) => [reader, this.#entryFor(reader.process.id, revisions)]));
    const entries = [...wanted.values()];
    this.#touch(entries);
    if (askedBefore && current) await this.#load(db, wanted, at);

    const held = new Map<number, HeldValues>();
    for (const [{ process }, entry] of wanted) {
      if (!serves(entry, at) || this.#entries.get(process.id) !== entry) return;
      held.set(process.id, entry.values);
    }
    const [oldest] = this.#routes.keys();
    if (oldest !== undefined && this.#routes.size >= MOST_ROUTES) this.#routes.delete(oldest);
    this.#routes.set(routeName(request), {
      marker,
      entries,
      lookUp: new MemoryLookUp(lookUp, keyReaders, held, answer),
    });
  }

  clear(): void {
    this.#entries.clear();
    this.#routes.clear();
  }

  #entryFor(processId: number, revisions: Revisions): Entry {
    const entry = this.#entries.get(processId) ?? { revision: revisions(processId), claimed: false, lastUsed: 0 };
    this.#entries.set(processId, entry);
    return entry;
  }

  /** Loads all that are missing, or none: one process left to SQL takes the whole call there. */
  async #load(db: Session, wanted: ReadonlyMap<HistoryReader, Entry>, at: Instant): Promise<void> {
    const missing = [...wanted].filter(([, { values }]) => !values);
    if (missing.some(([, { claimed }]) => claimed)) return;
    for (const [, entry] of missing) entry.claimed = true;
    let failed: Entry | undefined;
    let working: Entry | undefined;
    try {
      for (const [reader, entry] of missing) {
        working = entry;
        entry.survey ??= await surveyOf(db, reader, at);
      }
      if (bytesIn([...wanted.values()]) > this.#capacity || !missing.every(([, entry]) => lasts(entry, at))) return;
      for (const [reader, entry] of missing) {
        working = entry;
        entry.values = await HeldValues.load(db, reader, at);
        this.#evict();
      }
    } catch (error) {
      if (hasCode(error, "CANCELLED")) throw error;
      // The call has its answer, which must not be lost to a load that the engine has no memory for.
      failed = working;
    } finally {
      for (const [, entry] of missing) entry.claimed = entry === failed;
    }
  }

  #evict(): void {
    const held = [...this.#entries].filter(([, { values }]) => values);
    let bytes = bytesIn(held.map(([, entry]) => entry));
    for (const [processId, entry] of held.toSorted(([, a], [, b]) => a.lastUsed - b.lastUsed)) {
      if (bytes <= this.#capacity) return;
      bytes -= bytesIn([entry]);
      this.#forget(processId);
    }
  }

  #touch(entries: readonly Entry[]): void {
    this.#uses += 1;
    for (const entry of entries) entry.lastUsed = this.#uses;
  }

  #forget(processId: number): void {
    const entry = this.#entries.get(processId);
    this.#entries.delete(processId);
    for (const [name, { entries }] of this.#routes) if (entry && entries.includes(entry)) this.#routes.delete(name);
  }
}

function serves(entry: Entry, at: Instant): entry is Entry & { values: HeldValues } {
  return entry.values !== undefined && entry.survey !== undefined && covers(entry.survey, at);
}

function lasts({ survey }: Entry, at: Instant): boolean {
  return (
    survey !== undefined && covers(survey, at) && survey.to - at > BigInt(survey.cells) * LEAST_MICROSECONDS_PER_CELL
  );
}
