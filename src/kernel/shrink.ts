import { countLeading } from "./collections.ts";

/** One place where a value was shortened. What is kept is always its start. */
export interface Cut {
  readonly path: readonly (string | number)[];
  readonly unit: "items" | "fields" | "characters";
  readonly kept: number;
  readonly of: number;
}

export interface Shrunk<T = unknown> {
  readonly value: T;
  readonly cuts: readonly Cut[];
}

type Path = Cut["path"];

const CUT_MARK = "…[cut]";
/** No value is given less room: it is better to show fewer fields than a scrap of each. */
const LEAST_BYTES = 200;
/** How many items of a list show when each is too large to show whole. */
const OVERSIZED_ITEMS_SHOWN = 4;

/**
 * Shortens a JSON value until its text takes at most `room` bytes of UTF-8. Small fields stay whole while the large
 * ones share what is left. A list keeps its leading items, at least one, so that paging always gets somewhere.
 */
export function shrink(value: unknown, room: number, path: Path = []): Shrunk {
  if (sizeOf(value, room) <= room) return { value, cuts: [] };
  if (Array.isArray(value)) return shrinkList(value, room, path);
  if (typeof value === "object" && value !== null) return shrinkFields(value, room, path);
  return typeof value === "string" ? shrinkText(value, room, path) : { value, cuts: [] };
}

/** Bytes as JSON. Counting stops once past `enough`, so a million rows cost no more than a page of them. */
export function sizeOf(value: unknown, enough: number): number {
  if (typeof value === "string" && value.length > enough) return value.length;
  if (typeof value !== "object" || value === null) return Buffer.byteLength(JSON.stringify(value ?? null));
  // Each part is followed by a comma, a colon or the closing bracket.
  const parts: unknown[] = Array.isArray(value) ? value : fieldsOf(value).flat();
  let size = 1;
  for (const part of parts) {
    size += sizeOf(part, enough - size) + 1;
    if (size > enough) break;
  }
  return Math.max(size, 2);
}

function fieldsOf(value: object): [string, unknown][] {
  return Object.entries(value).filter(([, field]) => field !== undefined);
}

function shrinkText(text: string, room: number, path: Path): Shrunk<string> {
  const characters = Array.from(text.slice(0, room));
  const start = (count: number): string => characters.slice(0, count).join("") + CUT_MARK;
  const counts = characters.map((_, index) => index + 1);
  const kept = countLeading(counts, (count) => sizeOf(start(count), room) <= room);
  // As SQL counts them: a surrogate pair is one character.
  const of = text.replaceAll(/[\u{10000}-\u{10FFFF}]/gu, " ").length;
  return { value: start(kept), cuts: [{ path, unit: "characters", kept, of }] };
}

function shrinkList(items: readonly unknown[], room: number, path: Path): Shrunk<unknown[]> {
  const inside = room - 2;
  const share = Math.floor(inside / Math.min(items.length, OVERSIZED_ITEMS_SHOWN)) - 1;
  const value: unknown[] = [];
  const cuts: Cut[] = [];
  let left = room - 1;
  for (const [index, item] of items.entries()) {
    const itemRoom = sizeOf(item, inside) <= inside ? inside : Math.min(inside, Math.max(share, LEAST_BYTES));
    const shown = shrink(item, itemRoom, [...path, index]);
    left -= sizeOf(shown.value, room) + 1;
    if (left < 0) return { value, cuts: [{ path, unit: "items", kept: index, of: items.length }, ...cuts] };
    value.push(shown.value);
    cuts.push(...shown.cuts);
  }
  return { value, cuts };
}

function shrinkFields(object: object, room: number, path: Path): Shrunk<object> {
  const fields = fieldsOf(object);
  const frame = (name: string): number => sizeOf(name, room) + 2;
  const forValues = room - 1 - fields.reduce((sum, [name]) => sum + frame(name), 0);
  const sizes = fields.map(([, field]) => sizeOf(field, room));
  const share = Math.max(fairShare(sizes, forValues), Math.min(LEAST_BYTES, room / 2));
  const kept: [string, unknown][] = [];
  const cuts: Cut[] = [];
  let left = room - 1;
  for (const [name, field] of fields) {
    const shown = shrink(field, share, [...path, name]);
    left -= frame(name) + sizeOf(shown.value, room);
    if (left < 0) {
      cuts.unshift({ path, unit: "fields", kept: kept.length, of: fields.length });
      break;
    }
    kept.push([name, shown.value]);
    cuts.push(...shown.cuts);
  }
  return { value: Object.fromEntries(kept), cuts };
}

/** The largest limit for which the sizes, each held to it, add up to no more than `room`. */
function fairShare(sizes: readonly number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return room;
}
