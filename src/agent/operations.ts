import { indexUpdate } from "../vector/index-operation.ts";
import { search } from "../vector/search.ts";
import { ask } from "./consumer/ask.ts";
import { docsGenerate } from "./documenter/operation.ts";

export const agentOperations = [search, indexUpdate, ask, docsGenerate] as const;
