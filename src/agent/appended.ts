/** For a channel of a graph's state that is a list, to which each node adds. */
export function appended<T>(): { reducer: (all: T[], more: T[]) => T[]; default: () => T[] } {
  return { reducer: (all, more) => [...all, ...more], default: () => [] };
}
