import { coreOperations } from "../core/operations.ts";
import { processDefine } from "../core/processes/define.ts";
import { apply } from "./apply/operation.ts";
import { demo } from "./demo/operation.ts";
import { agentopsOperations } from "./deploy/agentops/operations.ts";
import { deployPackage } from "./deploy/package/operation.ts";
import { deploySmoke } from "./deploy/smoke.ts";
import { doctor } from "./doctor/operation.ts";
import { docsExport } from "./export/operation.ts";
import { federationOperations } from "./federation/operations.ts";
import { ingestionOperations } from "./ingestion/operations.ts";
import { migrationOperations } from "./migration/operations.ts";
import { processDefineWithSteps } from "./model-steps.ts";

type Core = Exclude<(typeof coreOperations)[number], typeof processDefine>;

/** The store's own operations, with those that a workflow extends in their places. */
export const storeOperations = coreOperations.map((operation) =>
  operation === processDefine ? processDefineWithSteps : (operation as Core),
);

export const workflowOperations = [
  ...ingestionOperations,
  ...federationOperations,
  ...migrationOperations,
  apply,
  demo,
  deploySmoke,
  doctor,
  deployPackage,
  ...agentopsOperations,
  docsExport,
] as const;
