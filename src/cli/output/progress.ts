import type { Progress, TextPiece } from "../../kernel/operation.ts";
import { safeLine } from "../../kernel/safe-text.ts";
import { screenOf } from "./screen.ts";
import { cut, wrap } from "./width.ts";

const FRAME_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_TO_END = "\x1b[K";
const CLEAR_BELOW = "\x1b[J";

/** One line of a terminal, redrawn in place from the first report until `clear`, under any answer that is being written. */
export class ProgressLine {
  readonly #stream: NodeJS.WriteStream;
  readonly #startedAt = Date.now();
  #latest: Progress | undefined;
  #timer: NodeJS.Timeout | undefined;
  #frame = 0;
  #draft = "";
  #linesAbove = 0;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  update(progress: Progress): void {
    this.#latest = progress;
    if (this.#timer) return;
    this.#timer = setInterval(() => this.#draw(), FRAME_MS).unref();
    this.#draw();
  }

  write({ text, replace }: TextPiece): void {
    this.#draft = replace ? text : this.#draft + text;
  }

  clear(): void {
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#stream.write(`\r${this.#eraseDraft()}${CLEAR_TO_END}`);
  }

  #eraseDraft(): string {
    return this.#linesAbove > 0 ? `\x1b[${this.#linesAbove}A${CLEAR_BELOW}` : "";
  }

  /** Its end, as far as that fits: what has scrolled off the screen could not be taken back. */
  #drawDraft(width: number): string {
    const erase = this.#eraseDraft();
    const lines = (this.#draft === "" ? [] : this.#draft.split("\n"))
      .flatMap((line) => wrap(safeLine(line), width - 1).split("\n"))
      .slice(-Math.max(1, (this.#stream.rows || 24) - 2));
    this.#linesAbove = lines.length;
    return erase + lines.map((line) => `${cut(line, width - 1)}${CLEAR_TO_END}\n`).join("");
  }

  #draw(): void {
    if (!this.#latest) return;
    const { done, total, message } = this.#latest;
    const { width = 80, paint } = screenOf(this.#stream);
    const graphic = total > 1 ? bar(done / total, Math.min(24, width >> 2)) : SPINNER.charAt(this.#frame++ % 10);
    const count = total > 1 ? `${done}/${total}` : "";
    const elapsed = `${Math.floor((Date.now() - this.#startedAt) / 1000)}s`;
    const words = [count, elapsed, safeLine(message)].filter(Boolean).join("  ");
    // A line that reached the last column would wrap, and could not be redrawn.
    const status = `${paint("cyan", graphic)} ${cut(words, width - graphic.length - 2)}`;
    this.#stream.write(`\r${this.#drawDraft(width)}${status}${CLEAR_TO_END}`);
  }
}

function bar(fraction: number, width: number): string {
  return "█".repeat(Math.round(Math.min(1, Math.max(0, fraction)) * width)).padEnd(width, "░");
}
