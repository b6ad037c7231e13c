/** Where text is going. */
export interface Screen {
  /** In columns; `undefined` for a pipe or a file. */
  readonly width: number | undefined;
  readonly paint: (style: Style, text: string) => string;
}

const STYLES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;
type Style = keyof typeof STYLES;

/** A terminal that understands escape sequences. */
export function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}

export function screenOf(stream: NodeJS.WriteStream): Screen {
  const coloured = isInteractive(stream) && !process.env.NO_COLOR;
  return {
    // A pseudo-terminal that was never given a size reports 0.
    width: stream.isTTY ? stream.columns || 80 : undefined,
    paint: (style, text) => (coloured && text ? `\x1b[${STYLES[style][0]}m${text}\x1b[${STYLES[style][1]}m` : text),
  };
}

const ignore = (): void => undefined;

/** Resolves once standard output has taken all of the text, or its reader has gone. */
export function print(text: string): Promise<void> {
  // The callback gets the error; without a listener, the stream would also throw it.
  if (!process.stdout.listeners("error").includes(ignore)) process.stdout.on("error", ignore);
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) =>
      error && error.code !== "EPIPE" ? reject(error) : resolve(),
    );
  });
}
