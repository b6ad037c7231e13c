/** About how many bytes of a WebAssembly function run before V8 optimizes it. The default is a few million. */
const PATIENT_TIERING = "--wasm-tiering-budget=500000000";

let mustDelayTiering = false;

/** For a program of our own that makes one call. V8's flags are the whole program's, so a library leaves them alone. */
export function expectOneCall(): void {
  mustDelayTiering = true;
}

/**
 * The parser of every SQL dialect, which is slow to load. One query makes V8 optimize its largest functions, which takes
 * two seconds of CPU, and which a program waits for before it ends.
 */
export async function loadPolyglot(): Promise<typeof import("@polyglot-sql/sdk")> {
  if (mustDelayTiering) {
    mustDelayTiering = false;
    (await import("node:v8")).setFlagsFromString(PATIENT_TIERING);
  }
  return import("@polyglot-sql/sdk");
}
