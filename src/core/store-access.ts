import type { Access } from "../kernel/access.ts";
import { AlmanacError } from "../kernel/errors.ts";
import type { CallContext, Caller } from "../kernel/operation.ts";
import { millisecondsOf } from "../kernel/settings.ts";
import { Definitions } from "./catalog/definitions.ts";
import { checkFormat } from "./catalog/format.ts";
import type { Engine, Session, SessionRequest } from "./engines/engine.ts";
import { recordNewDefinitions } from "./lineage/record.ts";

interface StoreOptions extends Pick<SessionRequest, "files" | "signal" | "lane"> {
  /** Overrides the `domain` setting. */
  readonly domain?: string | undefined;
}

type Work<T> = (db: Session, definitions: Definitions) => Promise<T>;

/** One call's way to the store. A call whose effect is `read` cannot get a session that writes. */
export interface StoreAccess {
  readonly engine: Pick<Engine, "kind" | "location" | "concurrent" | "marker" | "textTables">;
  /** A session on whatever is at the location, store or not. */
  session<T>(request: SessionRequest, work: (db: Session) => Promise<T>): Promise<T>;
  read<T>(options: StoreOptions, work: Work<T>): Promise<T>;
  write<T>(options: StoreOptions, work: Work<T>): Promise<T>;
}

export interface StoreContext extends CallContext {
  readonly store: StoreAccess;
}

export function storeAccess(
  engine: Engine,
  call: {
    readonly effect: Access;
    readonly signal?: AbortSignal;
    readonly caller?: Caller;
    readonly operation?: string;
  },
  defaultDomain: string,
): StoreAccess {
  const session: StoreAccess["session"] = async (request, work) => {
    if (request.mode === "write" && call.effect === "read") {
      throw new AlmanacError("ACCESS_DENIED", "A call that only reads cannot change the store.");
    }
    return engine.session({ ...request, signal: request.signal ?? call.signal }, (db) => {
      db.label?.({ operation: call.operation, user: call.caller?.user });
      return work(Object.assign(db, { caller: call.caller }));
    });
  };
  const open =
    (mode: SessionRequest["mode"]): StoreAccess["read"] =>
    ({ files, signal, lane, domain = defaultDomain }, work) =>
      session({ mode, files, signal, lane }, async (db) => {
        await checkFormat(db, engine.location);
        const definitions = await Definitions.load(db, domain);
        const result = await work(db, definitions);
        // A lane only writes one process's values.
        if (mode === "write" && lane === undefined) await recordNewDefinitions(db, definitions);
        return result;
      });
  return { engine, session, read: open("read"), write: open("write") };
}

/** A read that is stopped after `queryTimeout`. Waiting for the store does not count. */
export function readWithinTimeout<T>(
  { store, settings, signal }: StoreContext,
  domain: string | undefined,
  work: Work<T>,
): Promise<T> {
  const timeout = new AbortController();
  const tooLong = `The query was stopped after ${settings.queryTimeout}. Narrow it, or raise the queryTimeout setting.`;
  return store.read({ domain, signal: AbortSignal.any([signal, timeout.signal]) }, async (db, definitions) => {
    const timer = setTimeout(
      () => timeout.abort(new AlmanacError("TIMEOUT", tooLong)),
      millisecondsOf(settings.queryTimeout),
    );
    try {
      return await work(db, definitions);
    } finally {
      clearTimeout(timer);
    }
  });
}
