import { indexUpdate } from "../vector/index-operation.ts";
import { search } from "../vector/search.ts";
import { ask } from "./consumer/ask.ts";
import { threadList, threadShow } from "./consumer/thread-operations.ts";
import { docsGenerate } from "./documenter/operation.ts";
import { sqlOptimize, sqlReport, sqlReports, sqlSimplify } from "./optimizer/operations.ts";

export const agentOperations = [
  search,
  indexUpdate,
  ask,
  threadList,
  threadShow,
  docsGenerate,
  sqlOptimize,
  sqlSimplify,
  sqlReport,
  sqlReports,
] as const;
