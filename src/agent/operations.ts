import { search } from "../vector/search.ts";
import { ask } from "./consumer/ask.ts";

export const agentOperations = [search, ask] as const;
