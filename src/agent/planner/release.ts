import type { TextPiece } from "../../kernel/operation.ts";

/** Each release checks all that came before it, so a runaway answer waits for its end. */
const MOST_RELEASED = 20_000;
/** Spans in backticks are matched too, so that a full stop inside one ends nothing. */
const SPAN_OR_END = /`[^`\n]*`?|(\n|[.!?](?=\s)|[。！？])/g;

/** What a model wrote, without the thoughts that some put first. */
export function withoutThoughts(written: string): string {
  const text = written.split("</think>").at(-1)?.trimStart() ?? "";
  return text.startsWith("<think>") ? "" : text;
}

/** Up to the last end of a sentence or line, where no name or address is half written. */
function wholeSentences(text: string): string {
  const last = [...text.matchAll(SPAN_OR_END)].findLast(([, end]) => end !== undefined);
  return last ? text.slice(0, last.index + 1).trimEnd() : "";
}

/** Lets out an answer while a model writes it. Whatever is out would pass as an answer by itself. */
export class Release {
  readonly #tell: (piece: TextPiece) => void;
  #checked = "";
  #shown = "";

  constructor(tell: (piece: TextPiece) => void) {
    this.#tell = tell;
  }

  /**
   * @param written - All of the model's reply so far.
   * @param passed - Gives a text as it may be shown, or `undefined`.
   */
  async offer(written: string, passed: (text: string) => Promise<string | undefined>): Promise<void> {
    if (written.length > MOST_RELEASED) return;
    const text = wholeSentences(withoutThoughts(written));
    if (!text.startsWith(this.#checked)) this.withdraw();
    if (text === this.#checked) return;
    this.#checked = text;
    this.#show((await passed(text)) ?? this.#shown);
  }

  /** The reply turned out to be no answer. */
  withdraw(): void {
    this.#checked = "";
    this.#show("");
  }

  #show(text: string): void {
    if (text === this.#shown) return;
    const goesOn = text.startsWith(this.#shown);
    this.#tell(goesOn ? { text: text.slice(this.#shown.length) } : { text, replace: true });
    this.#shown = text;
  }
}
