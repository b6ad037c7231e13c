import { apply } from "./apply/operation.ts";
import { demo } from "./demo/operation.ts";
import { docsExport } from "./export/operation.ts";

export const workflowOperations = [apply, demo, docsExport] as const;
