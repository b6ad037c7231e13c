import { QueryCache, QueryClient } from "@tanstack/react-query";
import { hasCode } from "./client.ts";

export const readCache: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    // A token that has run out brings back the sign-in page, which goes by `info`.
    onError(error, { queryKey }) {
      if (hasCode(error, "UNAUTHENTICATED") && queryKey[0] !== "info") {
        void readCache.invalidateQueries({ queryKey: ["info"] });
      }
    },
  }),
  // The server is often on this machine, where being offline is no obstacle.
  defaultOptions: {
    queries: { retry: false, staleTime: 5000, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});
