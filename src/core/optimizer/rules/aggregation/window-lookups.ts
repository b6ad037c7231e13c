import type { Source } from "../../../sql/phrases/blocks.ts";
import { type Edit, replace } from "../../../sql/phrases/edit.ts";
import { type Phrase, phrasesOf } from "../../../sql/phrases/phrase.ts";
import { bare, conjunctsOf, ownPhrases, wordsOf } from "../../../sql/phrases/terms.ts";
import { asConjunct } from "../clause-edits.ts";
import { isNeverNull } from "../know/keys.ts";
import { fixStars } from "./clauses.ts";
import { atFirst, type Draft, type Step, selectText } from "./draft.ts";
import {
  isAskedPerGroup,
  isCorrelated,
  isPick,
  type Link,
  type Lookup,
  lookupsOf,
  operand,
  type Pick,
} from "./lookups.ts";
import { measureText, orEmpty, ROW_COUNT, restricted, stemOf, toMeasure } from "./measures.ts";
import { precedenceIn } from "./precedence.ts";
import { Outputs, Scan, sharedFilter } from "./scan.ts";

/** Answers the subqueries that read the same table as their block from windows over that table. */
export const windowLookups: Step = (draft) =>
  atFirst(draft.blocks.all, (outer) => {
    const lookups = lookupsOf(draft, outer).filter((lookup) => isCorrelated(lookup) && !isAskedPerGroup(draft, lookup));
    const sources = outer.sources.filter((source) => source.name !== "" && !draft.blocks.isNullable(source));
    return atFirst(lookups.length > 0 ? sources : [], async (source) => {
      const scan = new Scan(draft, outer, source);
      const wanted = conjunctsOf(outer.where)
        .filter((one) => readsOnly(draft, one, source))
        .map((one) => scan.condition(one));
      const windows = new Map<Lookup, Frame[]>();
      for (const lookup of lookups.filter((one) => one.scan.key === scan.key)) {
        const frames = await framesOf(draft, lookup, source, scan);
        if (frames) windows.set(lookup, frames);
      }
      // With equalities alone, a join to the groups is cheaper than a sort.
      if (![...windows.keys()].some(({ bounds, tangled }) => bounds.length + tangled.length > 0)) return undefined;
      const { where, beyond } = sharedFilter(
        [...windows.keys()].map(({ filters }) => filters),
        wanted,
      );
      const outputs = new Outputs(draft);
      const name = draft.nameOf(source);
      const edits = [...windows].flatMap(([lookup, frames]): Edit[] => {
        const gates = lookup.gates.map((gate) => asConjunct(gate, scan.write(gate)));
        const column = (call: string, stem: string): string => {
          const branches = frames.map(({ compared, window, rank }) => ({
            // A partition of NULLs, or a NULL in order, finds rows where the comparison finds none.
            guard: [
              ...compared
                .filter((link) => !isNeverNull(draft.blocks, outer, link.outer))
                .map(({ inner }) => `${operand(draft, inner, lookup.scan.write(inner))} is not null`),
              ...gates,
            ],
            value: rank && call === measureText(ROW_COUNT) ? `${rank} - 1` : `${call} over (${window})`,
          }));
          return `${name}.${outputs.add(firstThatHolds(branches), stem)}`;
        };
        const filter = beyond(lookup.filters);
        if (isPick(lookup))
          return filter ? [] : [replace(lookup.phrase, column(pickCall(draft, lookup) ?? "", "nearest"))];
        const values = lookup.aggregates.map((aggregate) => {
          const measure = restricted(toMeasure(aggregate, lookup.scan.write), filter);
          return orEmpty(aggregate, column(measureText(measure), stemOf(measure)));
        });
        return [replace(lookup.phrase, lookup.finish(values))];
      });
      const stars = edits.length > 0 && (await fixStars(draft, outer, source));
      const query = selectText({ select: [`${name}.*`, ...outputs.items], from: scan.from, where });
      return stars ? [...stars, ...edits, replace(source.phrase, `(${query}) as ${name}`)] : undefined;
    });
  });

function firstThatHolds(branches: readonly { guard: readonly string[]; value: string }[]): string {
  const sure = branches.find(({ guard }) => guard.length === 0);
  const whens = branches
    .slice(0, sure && branches.indexOf(sure))
    .map(({ guard, value }) => `when ${guard.join(" and ")} then ${value}`);
  if (sure && whens.length === 0) return sure.value;
  return `case ${[...whens, ...(sure ? [`else ${sure.value}`] : [])].join("\n  ")} end`;
}

function readsOnly(draft: Draft, phrase: Phrase, source: Source): boolean {
  return ownPhrases(phrase, "nested").length === 0 && Boolean(draft.sourcesIn(phrase)?.every((one) => one === source));
}

/** The window function that picks the row from its frame. Only DuckDB can sort a frame anew. */
function pickCall({ dialect }: Draft, { scan, value, order, bounds, position, block }: Pick): string | undefined {
  const [key, other] = order;
  if (!key || position > 1 || block.isGrouped) return undefined;
  const looksBack = bounds.some(({ operator }) => operator.startsWith("<"));
  const isByBound = bounds.length > 0 && bounds.every(({ inner }) => scan.keyOf(inner) === scan.keyOf(key.value));
  if (!other && isByBound && key.direction.includes("desc") === looksBack) return `last_value(${scan.write(value)})`;
  const sorted = order.map((one) => scan.write(one.value) + one.direction).join(", ");
  return dialect.name === "duckdb" ? `first_value(${scan.write(value)} order by ${sorted})` : undefined;
}

/** The rows that a lookup finds for a row that has no NULL in what is compared. */
interface Frame {
  readonly compared: readonly Link[];
  /** What stands in OVER (…). */
  readonly window: string;
  /** One more than the number of those rows, if a ranking function gives that. */
  readonly rank?: string | undefined;
}

/** The first that fits a row holds for it. */
async function framesOf(draft: Draft, lookup: Lookup, source: Source, scan: Scan): Promise<Frame[] | undefined> {
  const { keys, bounds, tangled, gates } = lookup;
  const isOwn = [...[...keys, ...bounds].map(({ outer }) => outer), ...gates].every((one) =>
    readsOnly(draft, one, source),
  );
  if (!isOwn || keys.some(({ inner, outer }) => lookup.scan.keyOf(inner) !== scan.keyOf(outer))) return undefined;
  if (!isPick(lookup) && draft.dialect.name !== "duckdb" && lookup.aggregates.some(({ isDistinct }) => isDistinct))
    return undefined;
  const partition = keys.length > 0 ? [`partition by ${keys.map(({ outer }) => scan.write(outer)).join(", ")}`] : [];
  if (tangled.length > 0) return framesByPrecedence(draft, lookup, source, scan, partition);
  const window = await windowOf(draft, lookup, scan, partition);
  return window === undefined ? undefined : [{ compared: [...keys, ...bounds.slice(0, 1)], window }];
}

/** A row with NULL in a later sort key still has before it the rows that the earlier keys put there. */
function framesByPrecedence(
  draft: Draft,
  lookup: Lookup,
  source: Source,
  scan: Scan,
  partition: readonly string[],
): Frame[] | undefined {
  const [[condition, other], [own]] = [lookup.tangled, lookup.block.sources];
  if (!condition || !own || other || lookup.bounds.length > 0 || draft.dialect.name === "teradata") return undefined;
  if (isPick(lookup) && !pickCall(draft, lookup)) return undefined;
  const order = precedenceIn(condition, (inner, outer) => {
    const isPair =
      readsOnly(draft, inner, own) && readsOnly(draft, outer, source) && draft.columnsFrom([own], inner).length > 0;
    return isPair && lookup.scan.keyOf(inner) === scan.keyOf(outer) ? scan.keyOf(outer) : undefined;
  });
  return order
    ?.map((last, at): Frame => {
      const links = order.slice(0, at + 1);
      const sorted = links.map(
        ({ outer, operator }) => `${scan.write(outer)}${operator.startsWith(">") ? " desc" : ""} nulls last`,
      );
      const window = [...partition, `order by ${sorted.join(", ")}`].join(" ");
      const compared = [...lookup.keys, ...links];
      return last.operator.endsWith("=")
        ? { compared, window: `${window} range between unbounded preceding and current row` }
        : {
            compared,
            window: `${window} groups between unbounded preceding and 1 preceding`,
            rank: `rank() over (${window})`,
          };
    })
    .toReversed();
}

async function windowOf(
  draft: Draft,
  lookup: Lookup,
  scan: Scan,
  partition: readonly string[],
): Promise<string | undefined> {
  const { bounds } = lookup;
  const [bound] = bounds;
  if (!bound) return isPick(lookup) ? undefined : partition.join("");
  const time = lookup.scan.keyOf(bound.inner);
  const [upper, lower] = ["<", ">"].map((sign) => bounds.find(({ operator }) => operator.replace("=", "") === sign));
  const isFramed =
    [upper, lower].filter(Boolean).length === bounds.length &&
    bounds.every(({ inner }) => lookup.scan.keyOf(inner) === time);
  // Rows are sorted so that the frame looks back, and never reaches the NULLs at the end.
  const [far, near] = upper ? [lower, upper] : [undefined, lower];
  if (!isFramed || !near || draft.dialect.name === "teradata") return undefined;
  if (isPick(lookup) && !pickCall(draft, lookup)) return undefined;
  const isHere = ({ outer }: Link): boolean => scan.keyOf(outer) === time;
  const edge = async (link: Link): Promise<string | undefined> => {
    if (isHere(link)) return "current row";
    const [base, offset] = phrasesOf(link.outer).map(bare);
    const sign = wordsOf(link.outer);
    if (!base || offset?.kind !== "literal" || !/^[-+]$/.test(sign) || scan.keyOf(base) !== time) return undefined;
    const looksBack = (sign === "-") === Boolean(upper);
    const inward = link.operator.endsWith("=") ? "" : looksBack === (link === far) ? "-" : "+";
    const distance = distanceOf(
      draft,
      await draft.typeOf(draft.write(base), lookup.outer),
      draft.write(offset),
      inward,
    );
    return distance && `${distance} ${looksBack ? "preceding" : "following"}`;
  };
  const [start, end] = [far ? await edge(far) : "unbounded preceding", await edge(near)];
  if (!start || !end) return undefined;
  const skipsPeers = bounds.some((link) => isHere(link) && !link.operator.endsWith("="));
  // Trino's frames have no EXCLUDE.
  if (skipsPeers && far && draft.dialect.name === "trino") return undefined;
  const frame =
    skipsPeers && !far
      ? "groups between unbounded preceding and 1 preceding"
      : `range between ${start} and ${end}${skipsPeers ? " exclude group" : ""}`;
  return [...partition, `order by ${lookup.scan.write(bound.inner)}${upper ? "" : " desc"} nulls last`, frame].join(
    " ",
  );
}

/** @param nudge - A frame includes its ends, so a strict comparison adds or takes the type's smallest step. */
function distanceOf({ dialect }: Draft, type: string, offset: string, nudge: string): string | undefined {
  const kind = dialect.kindOf(type);
  if (offset.includes("-")) return undefined;
  if (/^\d+$/.test(offset) && (kind === "integer" || kind === "date")) {
    const count = Number(offset) + (nudge ? Number(`${nudge}1`) : 0);
    return count < 0 ? undefined : kind === "date" ? `interval '${count}' day` : String(count);
  }
  if (!/^interval\b/i.test(offset) || !/date|timestamp/.test(kind) || /_ns$/i.test(type)) return undefined;
  // A month before 31 March at nine is earlier than a month before 30 March at ten. Only DuckDB lets a frame move back.
  if (kind === "timestamp" && dialect.name !== "duckdb" && /mon|quarter|year/i.test(offset)) return undefined;
  // Trino has no interval below a millisecond.
  if (nudge && dialect.name === "trino") return undefined;
  return nudge ? `(${offset} ${nudge} interval '1 microsecond')` : offset;
}
