/** How soon repeats of a term stop counting. */
const SATURATION = 1.6;

export interface FieldRule {
  readonly weight: number;
  /** From 0 to 1, how far a term counts for less in a long text. */
  readonly dilution: number;
}

interface Posting {
  readonly ids: number[];
  readonly counts: number[];
}

/** BM25F: a term's counts in the fields of a document are weighed and added before they saturate. */
export class Postings<Field extends string> {
  readonly #byTerm = new Map<string, Posting>();
  readonly #size: number;

  constructor(documents: readonly Record<Field, readonly string[]>[], rules: Record<Field, FieldRule>) {
    this.#size = documents.length;
    const fields = (Object.keys(rules) as Field[]).map((field) => {
      const lengths = documents.map((terms) => terms[field].length).filter((length) => length > 0);
      return { field, ...rules[field], usual: lengths.reduce((sum, length) => sum + length, 0) / lengths.length };
    });
    for (const [id, terms] of documents.entries()) {
      for (const { field, weight, dilution, usual } of fields) {
        const count = weight / (1 - dilution + (dilution * terms[field].length) / usual);
        for (const term of terms[field]) this.#add(term, id, count);
      }
    }
  }

  has(term: string): boolean {
    return this.#byTerm.has(term);
  }

  /** How much finding the term says. */
  rarityOf(term: string): number {
    const found = this.#byTerm.get(term)?.ids.length ?? 0;
    return Math.log(1 + (this.#size - found + 0.5) / (found + 0.5));
  }

  /** Visits the documents that have the term, each with how much it is about it, below 1. */
  visit(term: string, visitor: (id: number, strength: number) => void): void {
    const { ids = [], counts = [] } = this.#byTerm.get(term) ?? {};
    for (let at = 0; at < ids.length; at += 1) {
      const count = counts[at] as number;
      visitor(ids[at] as number, count / (count + SATURATION));
    }
  }

  #add(term: string, id: number, count: number): void {
    const posting = this.#byTerm.get(term);
    if (!posting) this.#byTerm.set(term, { ids: [id], counts: [count] });
    else if (posting.ids.at(-1) === id) posting.counts.push((posting.counts.pop() ?? 0) + count);
    else {
      posting.ids.push(id);
      posting.counts.push(count);
    }
  }
}
