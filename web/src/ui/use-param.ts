import { useCallback } from "react";
import { useLocation, useNavigate, useSearchParams } from "react-router";

type Changes = Readonly<Record<string, string | readonly string[] | undefined>>;

/** Changes some of the URL's query. An empty value is left out. Only with `push` does Back undo it. */
export function useSetParams(): (changes: Changes, options?: { readonly push?: boolean }) => void {
  const navigate = useNavigate();
  return useCallback(
    (changes, { push = false } = {}) => {
      // The router's own copy would be out of date after another change in the same event.
      const query = new URLSearchParams(location.search);
      for (const [name, values = []] of Object.entries(changes)) {
        query.delete(name);
        for (const value of [values].flat()) if (value !== "") query.append(name, value);
      }
      void navigate({ search: query.toString() }, { replace: !push });
    },
    [navigate],
  );
}

/** A piece of state that lives in the URL's query. */
export function useParam(name: string, fallback = ""): [string, (value: string | undefined) => void] {
  const [query] = useSearchParams();
  const set = useSetParams();
  return [query.get(name) ?? fallback, (value) => set({ [name]: value === fallback ? undefined : value })];
}

/** The `:name` of the page's path. */
export function useName(): string {
  // The router's own reading turns a name's "%2F" into a slash.
  const written = useLocation().pathname.split("/")[2] ?? "";
  try {
    return decodeURIComponent(written);
  } catch {
    return written;
  }
}
