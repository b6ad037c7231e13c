import { search } from "../vector/search.ts";

export const agentOperations = [search] as const;
