import { apply } from "./apply/operation.ts";
import { demo } from "./demo/operation.ts";

export const workflowOperations = [apply, demo] as const;
