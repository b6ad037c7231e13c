import { type ReactNode, useId, useState } from "react";
import { useNavigate } from "react-router";
import { useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { pathOf } from "../../app/paths.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Field, Fields } from "../../ui/field.tsx";
import { Failure } from "../../ui/notice.tsx";

interface RebuildProps {
  readonly dataset: Output<"dataset.show">;
  readonly onClose: () => void;
}

export function Rebuild({ dataset: { name, type, onto }, onClose }: RebuildProps): ReactNode {
  const [kind, setKind] = useState<string>(type);
  const rebuild = useWrite("dataset.rebuild");
  const navigate = useNavigate();
  const form = useId();
  const submit = (fields: FormData): void => {
    const text = (field: string): string | undefined => (fields.get(field) as string).trim() || undefined;
    const time =
      kind === "history" ? { history: true, start: text("start"), end: text("end") } : { at: text("at") ?? "now" };
    rebuild.run({ name, as: text("as"), ...time }, (built) => {
      onClose();
      void navigate(pathOf("dataset", built.name) ?? "/datasets");
    });
  };
  return (
    <Dialog
      title={`Rebuild ${name}`}
      onClose={onClose}
      actions={
        <Button look="primary" type="submit" form={form} busy={rebuild.pending}>
          Rebuild
        </Button>
      }
    >
      <form
        id={form}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <p className="muted">The same features and columns, at another time. Times are UTC, as in 2024-03-01 09:30.</p>
        <Fields>
          <Field label="Kind">
            <select value={kind} onChange={({ target }) => setKind(target.value)}>
              <option value="snapshot">Snapshot</option>
              {onto === undefined && <option value="history">History</option>}
            </select>
          </Field>
          {kind === "history" ? (
            <>
              <Field label="From">
                <input name="start" placeholder="the beginning" />
              </Field>
              <Field label="Until">
                <input name="end" placeholder="now" />
              </Field>
            </>
          ) : (
            <Field label="As of">
              <input name="at" placeholder="now" />
            </Field>
          )}
        </Fields>
        <Field label="New name" hint={`Without one, ${name} itself changes, for all who read it.`}>
          <input name="as" />
        </Field>
        <Failure error={rebuild.error} />
      </form>
    </Dialog>
  );
}
