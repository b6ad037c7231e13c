import { apply } from "./apply/operation.ts";

export const workflowOperations = [apply] as const;
