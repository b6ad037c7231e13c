import { useEffect, useState } from "react";
import { useParam, useSetParams } from "./use-param.ts";

const PAUSE_MS = 150;

/**
 * `useParam` for what changes with every key. The value follows at once and the URL after a pause, since browsers limit
 * how often it may change. The third item is what the URL holds.
 */
export function useQuickParam(name: string): [value: string, set: (value: string) => void, settled: string] {
  const [settled] = useParam(name);
  const [pending, setPending] = useState<string>();
  const set = useSetParams();
  if (pending === settled) setPending(undefined);
  useEffect(() => {
    if (pending === undefined) return undefined;
    const { pathname } = location;
    // A page stays mounted while the next one loads.
    const timer = setTimeout(() => pathname === location.pathname && set({ [name]: pending }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [name, pending, set]);
  return [pending ?? settled, setPending, settled];
}
