export { type OpenOptions, openStore, type Store } from "./app.ts";
export type { Column, Value } from "./core/engines/engine.ts";
export { type PipelineBuilder, pipeline } from "./core/prep/catalog/builder.ts";
export type { PreprocessorInput, StepInput } from "./core/prep/steps.ts";
export type { Access } from "./kernel/access.ts";
export { AlmanacError, type ErrorCode } from "./kernel/errors.ts";
export type { CallOptions, Progress, SqlScript, TextPiece } from "./kernel/operation.ts";
