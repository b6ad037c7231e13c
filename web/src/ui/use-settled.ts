import { useEffect, useState } from "react";

/** The value once it has stood for a moment, so that typing does not make a call for each key. */
export function useSettled<T>(value: T, milliseconds = 120): T {
  const [settled, settle] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => settle(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
