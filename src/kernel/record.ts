import { z } from "zod";

/** zod leaves this key out of a record, and says nothing. It passes through under the other. */
const [PROTO, STAND_IN] = ["__proto__", "__proto__\0"];

function renamed<Value>(value: Value, from: string, to: string): Value {
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, from)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key === from ? to : key, item])) as Value;
}

/** `z.record` for keys that are the user's names, of which any must do. */
export function byName<Item extends z.ZodType>(
  key: z.ZodString,
  item: Item,
): z.ZodType<Record<string, z.output<Item>>, Record<string, z.input<Item>>> {
  return z.preprocess(
    (value: Record<string, z.input<Item>>) => renamed(value, PROTO, STAND_IN),
    z.record(key, item).overwrite((value) => renamed(value, STAND_IN, PROTO)),
  );
}

/** The item of such a record. Plain indexing would find one under `constructor` in any. */
export function itemNamed<Item>(record: Readonly<Record<string, Item>> | undefined, name: string): Item | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
