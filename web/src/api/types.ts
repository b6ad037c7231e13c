import type { operations } from "../../../src/app.ts";
import type { InputOf, OutputOf } from "../../../src/kernel/operation.ts";

export type { Column, Value } from "../../../src/core/engines/engine.ts";
export type { Access } from "../../../src/kernel/access.ts";
export type { Progress, TextPiece } from "../../../src/kernel/operation.ts";

type Operations = { [Op in (typeof operations)[number] as Op["name"]]: Op };

export type OperationName = keyof Operations;
export type Input<Name extends OperationName> = InputOf<Operations[Name]>;
export type Output<Name extends OperationName> = OutputOf<Operations[Name]>;
