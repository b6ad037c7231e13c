import { isPhrase, type Phrase, partOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import { bare } from "../../../sql/phrases/terms.ts";

export interface SortKey {
  readonly value: Phrase;
  readonly descends: boolean;
  readonly nulls: "first" | "last" | undefined;
}

export interface Window {
  readonly partition: readonly Phrase[];
  readonly order: readonly SortKey[];
}

const PLAIN = /^(over|\(|\)|,|partition|order|by|asc|desc|nulls|first|last)$/;
const FRAME = /^(rows|range|groups)$/;

/** A call's window up to its frame. `undefined` if it has none, or one that rests on a name. */
export function windowOf(call: Phrase): (Window & { readonly isFramed: boolean }) | undefined {
  const window = partOf(call, "window");
  if (!window) return undefined;
  const partition: Phrase[] = [];
  const order: { -readonly [Field in keyof SortKey]: SortKey[Field] }[] = [];
  let sorts = false;
  for (const part of window.parts) {
    const last = order.at(-1);
    if (isPhrase(part)) {
      if (sorts) order.push({ value: bare(part), descends: false, nulls: undefined });
      else partition.push(bare(part));
    } else if (FRAME.test(part.key)) return { partition, order, isFramed: true };
    else if (!PLAIN.test(part.key)) return undefined;
    else if (part.key === "order") sorts = true;
    else if (last && part.key === "desc") last.descends = true;
    else if (last && (part.key === "first" || part.key === "last")) last.nulls = part.key;
  }
  return tokensOf(window).at(-1)?.key === ")" ? { partition, order, isFramed: false } : undefined;
}
