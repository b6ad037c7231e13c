import { History } from "lucide-react";
import type { ReactNode } from "react";
import { spellTiming } from "../../../../src/core/optimizer/timing/spell.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { Diff } from "../../ui/diff.tsx";
import { Notice } from "../../ui/notice.tsx";
import { Time } from "../../ui/time.tsx";
import { useParam, useSetParams } from "../../ui/use-param.ts";
import type { Actions } from "./dialogs.tsx";
import { isAttached, type Process } from "./model.ts";
import styles from "./processes.module.css";

function originOf({ madeBy, version }: Process["versions"][number]): string {
  if (!madeBy) return version === 1 ? "First defined" : "Defined again";
  return madeBy.kind === "revert" ? `Back to version ${madeBy.to}` : `Rewritten: ${spellTiming(madeBy.timing)}`;
}

export function Versions({ process, open, work }: Actions & { readonly process: Process }): ReactNode {
  const { versions } = process;
  const [[asked], [against, setAgainst], set] = [useParam("version"), useParam("against"), useSetParams()];
  const numbered = (text: string): Process["versions"][number] | undefined =>
    versions.find(({ version }) => String(version) === text);
  const chosen = numbered(asked) ?? versions.at(-1);
  if (!chosen) return null;
  const others = versions.filter((one) => one !== chosen);
  const base = others.find((one) => one === numbered(against || String(chosen.version - 1)));
  const actions = others.length > 0 && (
    <>
      <select aria-label="Compare" value={base?.version ?? "none"} onChange={({ target }) => setAgainst(target.value)}>
        <option value="none">Its SQL alone</option>
        {others.toReversed().map(({ version }) => (
          <option key={version} value={version}>
            Changes from version {version}
          </option>
        ))}
      </select>
      {chosen.version < process.version && !isAttached(process) && (
        <Button icon={History} disabled={work.pending} onClick={() => open({ kind: "revert", to: chosen.version })}>
          Go back to this…
        </Button>
      )}
    </>
  );
  return (
    <div className={styles.split}>
      <div className={styles.choices} role="group" aria-label="Versions">
        {versions.toReversed().map((one) => (
          <button
            key={one.version}
            type="button"
            aria-pressed={one === chosen}
            onClick={() => set({ version: String(one.version), against: undefined })}
          >
            <span className="row">
              <strong>Version {one.version}</strong>
              {one.version === process.version && <Badge tone="accent">current</Badge>}
            </span>
            <span className="muted small">
              {originOf(one)}, <Time at={one.definedAt} ago />
            </span>
          </button>
        ))}
      </div>
      <Card title={`Version ${chosen.version}`} actions={actions}>
        {base?.sql === chosen.sql && (
          <Notice>Both have this SQL. Any difference is in the settings, or in what the SQL reads.</Notice>
        )}
        {base && base.sql !== chosen.sql ? <Diff before={base.sql} after={chosen.sql} /> : <Code>{chosen.sql}</Code>}
      </Card>
    </div>
  );
}
