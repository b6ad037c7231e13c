import type { z } from "zod";
import type { Access } from "./access.ts";
import type { PathScope } from "./paths.ts";
import type { Block } from "./presentation.ts";
import type { Settings } from "./settings-table.ts";
import type { Instant } from "./time.ts";
import type { WorkingState } from "./working-state.ts";

export interface Progress {
  readonly done: number;
  readonly total: number;
  readonly message: string;
}

/** More of an answer that is still being written. The call's result takes the place of all the pieces. */
export interface TextPiece {
  readonly text: string;
  /** The pieces before it are withdrawn. */
  readonly replace?: true;
}

export interface CallOptions {
  /** Stops the call, and the query that it is running. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /** Told the answer of `ask` while a chat model writes it, in sentences that have passed the check. */
  readonly onText?: ((piece: TextPiece) => void) | undefined;
  /** Told the id of the job that the call runs as, before its work starts. */
  readonly onJob?: ((id: string) => void) | undefined;
  /** Lowers the store's access level for this call. It cannot raise it. */
  readonly access?: Access | undefined;
  /** Who calls, where one program serves several people. Threads are kept apart by it. */
  readonly user?: string | undefined;
  /** What relative paths start from; the working folder unless given. */
  readonly cwd?: string | undefined;
}

/** What a call gives in place of its result when it is made with `printSql: true`. */
export interface SqlScript {
  /** The statements with comments, ready to read. */
  readonly sql: string;
  readonly statements: readonly string[];
  /** False when the call would go on with statements that cannot be known before the earlier ones have run. */
  readonly complete: boolean;
  /** Why not. */
  readonly stopped?: string | undefined;
}

/** A call that is about to change something, or to be refused the access to. */
export interface Write {
  readonly operation: string;
  readonly effect: Access;
  readonly input: Readonly<Record<string, unknown>>;
}

/** For a caller who cannot wait long. The call still settles only when its work ends. */
export interface HandOver {
  readonly afterMs: number;
  /** Told, if the call lasts that long, the id of the job that it goes on as. `job.wait` then gives its result. */
  readonly to: (job: string) => void;
  /** Makes an output small enough to keep. */
  readonly fit: (output: unknown) => unknown;
}

export interface InvokeOptions extends CallOptions {
  /** The user's assistant makes the call, as any MCP client does. Descriptions record that. */
  readonly byAssistant?: boolean | undefined;
  readonly handOver?: HandOver | undefined;
  /** Changes nothing, and gives a `SqlScript`. */
  readonly printSql?: boolean | undefined;
  /** Set while a call is rehearsed for that: gives the place to write a file in, in place of its own. */
  readonly divert?: ((path: string) => string) | undefined;
  /** Stands around each write that the call comes to, nested ones too. `perform` checks access, then does it. */
  readonly aroundWrite?: ((write: Write, perform: () => Promise<unknown>) => Promise<unknown>) | undefined;
  /**
   * A folder that the surface made for this call alone. The call may use files there. With an `out`, which the surface
   * must have put there, it runs as a read, and gets no session that writes.
   */
  readonly scratch?: string | undefined;
  /** The operation that makes this call, where one does. */
  readonly within?: string | undefined;
  /** When the job that this call resumes first started. */
  readonly startedAt?: Instant | undefined;
}

export type Caller = Pick<InvokeOptions, "user" | "byAssistant">;

export type Invoke = (name: string, input?: unknown, options?: InvokeOptions) => Promise<unknown>;

/** What every operation is handed. Each layer adds the services that its own operations need. */
export interface CallContext {
  readonly settings: Settings;
  /** What this caller may do, which can be less than the settings allow. */
  readonly access: Access;
  readonly signal: AbortSignal;
  readonly paths: PathScope;
  readonly state: WorkingState;
  /** When the call began or, for a resumed job, when its first attempt did. */
  readonly startedAt: Instant;
  readonly user: string | undefined;
  /** The job that the call runs as, if it is one. */
  readonly jobId: string | undefined;
  /** All that `invoke` can call. */
  readonly operations: readonly Operation[];
  /** Calls another operation with this call's access level, signal and progress. */
  readonly invoke: Invoke;
  readonly progress: (progress: Progress) => void;
  /** Set when the caller follows the text of this call's answer. The calls that it makes do not inherit it. */
  readonly onText: CallOptions["onText"];
  /** Adds a line to the job's log. */
  readonly log: (message: string) => void;
}

/** What a check found: a `fault`, under which reads can fail or be wrong, or only a `notice`. */
export type Verdict = "fault" | "notice";

export interface Operation<
  Name extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodObject = z.ZodObject,
  Context = never,
> {
  /** `noun.verb` or one word: the library method, the CLI command and the MCP tool all take their names from it. */
  readonly name: Name;
  /** One line, in the imperative, with no full stop. */
  readonly summary: string;
  /** What the summary leaves out: when to choose it, and what to expect. */
  readonly description?: string;
  /** The most that it can do, which is the access level that it needs. */
  readonly effect: Access;
  /** The effect of one call, where some inputs do less, as a preview does. */
  effectOf?(input: z.output<Input>): Access;
  /** Whether a call that writes is recorded as a job. Repeating such a call must finish what is left of it. */
  readonly job?: boolean;
  /** It sets up the user's own machine: the command line and the library have it, but no server and no model. */
  readonly terminalOnly?: boolean;
  /** Whether a call changes something that no rehearsal can hold back, such as another store. `printSql` refuses it. */
  writesElsewhere?(input: z.output<Input>): boolean;
  /** The input fields that a command line takes without a flag, in order. Only the last may be a list. */
  readonly positional?: readonly string[];
  /** The input field that carries the user's data in bulk. No job record keeps it, and a command line streams it. */
  readonly bulk?: string;
  readonly input: Input;
  readonly output: Output;
  readonly examples: readonly z.input<Input>[];
  run(input: z.output<Input>, context: Context): Promise<z.output<Output>>;
  present(output: z.output<Output>): Block[];
  /** The worst that a check found, or that work was left undone. The call succeeds, but a command line exits with its code. */
  verdict?(output: z.output<Output>): Verdict | undefined;
}

export function defineOperation<
  const Name extends string,
  Input extends z.ZodObject,
  Output extends z.ZodObject,
  Context extends CallContext = CallContext,
>(operation: Operation<Name, Input, Output, Context>): Operation<Name, Input, Output, Context> {
  return operation;
}

export type InputOf<Op extends Operation> = z.input<Op["input"]>;
export type OutputOf<Op extends Operation> = z.output<Op["output"]>;

/** `invoke`, typed by the operation. */
export function call<Op extends Operation>(invoke: Invoke, operation: Op, input: InputOf<Op>): Promise<OutputOf<Op>> {
  return invoke(operation.name, input) as Promise<OutputOf<Op>>;
}

/** To a model, `feature.get` is `feature_get`. */
export function toolNameOf({ name }: Pick<Operation, "name">): string {
  return name.replaceAll(".", "_");
}
