export interface Flag {
  /** In camelCase, as the library spells it. */
  readonly name: string;
  /** How help shows its value, such as `<path>`. A switch has none. */
  readonly placeholder?: string | undefined;
  /** Takes every word up to the next flag. */
  readonly variadic?: boolean;
  readonly short?: string;
  readonly description: string;
  readonly choices?: readonly string[] | undefined;
  readonly default?: unknown;
}

/** `ifExists` is `--if-exists`. */
export function flagOf(name: string): string {
  return `--${name.replaceAll(/[A-Z]/g, "-$&").toLowerCase()}`;
}
