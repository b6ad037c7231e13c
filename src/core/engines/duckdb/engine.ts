import { realPath } from "../../../kernel/paths.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { folderState } from "../../../kernel/working-state.ts";
import type { Engine } from "../engine.ts";
import { FileMarker } from "./file-marker.ts";
import { FileOwner } from "./file-owner.ts";
import { DuckDBSession } from "./session.ts";

type DuckDBSettings = Pick<Settings, "store" | "lockTimeout" | "memoryLimit" | "threads">;

export function duckdbEngine({ store, lockTimeout, memoryLimit, threads }: DuckDBSettings): Engine {
  const path = realPath(store);
  const owner = FileOwner.of(path);
  const marker = new FileMarker(path);
  const limits = { lockTimeoutMs: millisecondsOf(lockTimeout), memoryLimit, threads };
  return {
    kind: "duckdb",
    location: store,
    concurrent: false,
    reopensForFiles: true,
    state: folderState(owner.sideFolder, store),
    session: ({ mode, files = [], create = false, guest = false, unseen = false, lane, signal, rehearsal }, work) =>
      owner.use(
        { mode, files, create, guest, unseen, ordered: lane === undefined, ...limits },
        signal,
        async ({ instance, name }, contended) => {
          // A marker counts only once it has been seen for a while, so the next call should not be the first to look.
          marker.read();
          const session = new DuckDBSession(await instance.connect(), name, signal, contended, rehearsal);
          try {
            return await work(session);
          } finally {
            await session.close(mode === "write" && !rehearsal);
          }
        },
      ),
    marker: () => marker.read(),
    stamp: () => marker.stamp(),
    // The file is only ever held inside a session.
    close: () => Promise.resolve(),
  };
}
