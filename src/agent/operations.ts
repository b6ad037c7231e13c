import { search } from "../vector/search.ts";
import { ask } from "./consumer/ask.ts";
import { docsGenerate } from "./documenter/operation.ts";

export const agentOperations = [search, ask, docsGenerate] as const;
