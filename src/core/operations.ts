import { datasetBenchmark } from "./benchmark/operation.ts";
import { datasetList, datasetShow } from "./browse/datasets.ts";
import { docsSet } from "./browse/docs-operation.ts";
import { domainList, domainShow } from "./browse/domains.ts";
import { entityList, entityShow } from "./browse/entity-operations.ts";
import { featureList, featureShow } from "./browse/features.ts";
import { log } from "./browse/log.ts";
import { processList, processShow } from "./browse/processes.ts";
import { runList, runShow } from "./browse/runs.ts";
import { sourceProfile } from "./browse/source-profile.ts";
import { sourceList, sourceShow } from "./browse/sources.ts";
import { calendarList, calendarShow } from "./calendars/browse.ts";
import { calendarClone, calendarMove } from "./calendars/cursor.ts";
import { calendarDefine } from "./calendars/define.ts";
import { datasetExport } from "./datasets/export.ts";
import { datasetJoin } from "./datasets/join.ts";
import { datasetPeek } from "./datasets/peek.ts";
import { datasetReproduce } from "./datasets/receipts/reproduce.ts";
import { datasetHistory, datasetRebuild, datasetSnapshot } from "./datasets/view-operations.ts";
import { storageDiscover } from "./dba/discover.ts";
import { storagePersist } from "./dba/persist.ts";
import { usageCollect, usageList } from "./dba/usage-operations.ts";
import { processAudit } from "./inspection/audit.ts";
import { featureExamples } from "./inspection/examples.ts";
import { featureExplain } from "./inspection/explain.ts";
import { featureHistory } from "./inspection/history.ts";
import { featureProfile } from "./inspection/profile.ts";
import { datasetSpine } from "./labels/operation.ts";
import { lineageImpact } from "./lineage/impact.ts";
import { lineageRebuild } from "./lineage/rebuild.ts";
import { lineageShow } from "./lineage/show.ts";
import { sqlLineage } from "./lineage/sql-operation.ts";
import { processRevert } from "./optimizer/accept/revert.ts";
import { processRewrite } from "./optimizer/accept/rewrite.ts";
import { sqlTry } from "./optimizer/accept/trial.ts";
import { sqlCompare } from "./optimizer/compare/operation.ts";
import { sqlComplexity } from "./optimizer/complexity.ts";
import { sqlExplain } from "./optimizer/explain/operation.ts";
import { sqlRewrites } from "./optimizer/rewrites-operation.ts";
import { prepList, prepShow } from "./prep/catalog/browse.ts";
import { prepDiagram } from "./prep/catalog/diagram.ts";
import { prepExport, prepImport } from "./prep/catalog/transfer.ts";
import { prepFit } from "./prep/fit-operation.ts";
import { prepSql } from "./prep/sql-operation.ts";
import { prepTransform } from "./prep/transform-operation.ts";
import { processCalendar } from "./processes/calendar-operation.ts";
import { processConfirmed } from "./processes/confirmed.ts";
import { processDefine } from "./processes/define.ts";
import { processPlan } from "./processes/plan-operation.ts";
import { refresh } from "./processes/refresh.ts";
import { processBackfill, processRun } from "./processes/run-operations.ts";
import { runUndo } from "./processes/undo.ts";
import { entityErase } from "./removal/erase.ts";
import {
  calendarRemove,
  datasetRemove,
  domainRemove,
  entityRemove,
  featureRemove,
  prepRemove,
  processRemove,
  segmentsRemove,
  sourceRemove,
} from "./removal/remove-operations.ts";
import { datasetRestore, prepRestore, sourceRestore } from "./removal/restore.ts";
import { segmentsList, segmentsShow } from "./segments/browse.ts";
import { segmentsClone, segmentsMove } from "./segments/cursor.ts";
import { segmentsDefine } from "./segments/define.ts";
import { segmentsPrune } from "./segments/prune.ts";
import { featureGet } from "./serving/get.ts";
import { sourceDefine } from "./sources/define.ts";
import { sourceLoad } from "./sources/load-operation.ts";
import { sqlQuery } from "./sql/query-operation.ts";
import { storageCheck } from "./storage/check.ts";
import { datasetCheck } from "./storage/dataset-check.ts";
import { info, init } from "./store-operations.ts";

/** In the order that help shows them. */
export const coreOperations = [
  init,
  info,
  refresh,
  sourceLoad,
  sourceDefine,
  sourceList,
  sourceShow,
  sourceProfile,
  sourceRemove,
  sourceRestore,
  processDefine,
  processRun,
  processBackfill,
  processPlan,
  processCalendar,
  processConfirmed,
  processAudit,
  processRewrite,
  processRevert,
  processList,
  processShow,
  processRemove,
  featureGet,
  featureExplain,
  featureHistory,
  featureExamples,
  featureProfile,
  featureList,
  featureShow,
  featureRemove,
  datasetSpine,
  datasetPeek,
  datasetJoin,
  datasetReproduce,
  datasetSnapshot,
  datasetHistory,
  datasetRebuild,
  datasetExport,
  datasetCheck,
  datasetBenchmark,
  datasetList,
  datasetShow,
  datasetRemove,
  datasetRestore,
  prepList,
  prepShow,
  prepDiagram,
  prepExport,
  prepImport,
  prepRemove,
  prepRestore,
  calendarDefine,
  calendarMove,
  calendarClone,
  calendarList,
  calendarShow,
  calendarRemove,
  segmentsDefine,
  segmentsMove,
  segmentsClone,
  segmentsPrune,
  segmentsList,
  segmentsShow,
  segmentsRemove,
  prepFit,
  prepTransform,
  prepSql,
  sqlQuery,
  sqlExplain,
  sqlLineage,
  sqlCompare,
  sqlTry,
  sqlRewrites,
  sqlComplexity,
  lineageShow,
  lineageImpact,
  lineageRebuild,
  docsSet,
  entityList,
  entityShow,
  entityRemove,
  entityErase,
  domainList,
  domainShow,
  domainRemove,
  runList,
  runShow,
  runUndo,
  log,
  storageCheck,
  storagePersist,
  storageDiscover,
  usageList,
  usageCollect,
] as const;
