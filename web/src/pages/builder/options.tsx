import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import { Field, Fields } from "../../ui/field.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./builder.module.css";
import { ParamInput, ParamSelect } from "./param-fields.tsx";
import { KINDS, type Kind } from "./recipe.ts";

const IN_UTC = "Such as 2024-03-01 09:30, in UTC";

export function KindChoice({ kind }: { readonly kind: Kind }): ReactNode {
  const [, choose] = useParam("kind", "join");
  return (
    <div className="stack tight">
      <div role="radiogroup" aria-label="Kind of dataset" className={styles.kinds}>
        {Object.entries(KINDS).map(([id, { label }]) => (
          <label key={id}>
            <input type="radio" name="kind" checked={id === kind} onChange={() => choose(id)} />
            {label}
          </label>
        ))}
      </div>
      <p className="muted small">{KINDS[kind].about}</p>
    </div>
  );
}

export function ViewTime({ kind }: { readonly kind: Kind }): ReactNode {
  return (
    <>
      {kind === "snapshot" ? (
        <Field label="As of" hint={IN_UTC}>
          <ParamInput param="at" placeholder="now" />
        </Field>
      ) : (
        <Fields>
          <Field label="From" hint={IN_UTC}>
            <ParamInput param="start" placeholder="the beginning" />
          </Field>
          <Field label="Until" hint="Not included">
            <ParamInput param="end" placeholder="now" />
          </Field>
        </Fields>
      )}
      <Field label="Entities">
        <ParamSelect
          param="join"
          choices={Object.entries({ "": "Those that any process has", inner: "Only those that every process has" })}
        />
      </Field>
    </>
  );
}

function Pipeline(): ReactNode {
  const { pipelines = [] } = useRead("prep.list", EVERYTHING).data ?? {};
  const own = pipelines.filter(({ store }) => store === undefined).map(({ name }) => [name, name] as const);
  return (
    <Field label="Pipeline">
      <ParamSelect param="prep" choices={[["", own.length > 0 ? "None" : "None fitted yet"], ...own]} />
    </Field>
  );
}

export function Options({ kind }: { readonly kind: Kind }): ReactNode {
  const [knows] = useParam("knows");
  const choices = Object.entries({
    "": "Today",
    earlier: "A run or a time",
    ...(kind === "join" && { spine: "Each row's own time" }),
  });
  return (
    <Fields>
      <Field label="As known at">
        <ParamSelect param="knows" value={choices.some(([id]) => id === knows) ? knows : ""} choices={choices} />
      </Field>
      {knows === "earlier" && (
        <Field label="Run or time">
          <ParamInput param="knownAt" placeholder="42, or 2024-03-01" />
        </Field>
      )}
      {kind === "join" && <Pipeline />}
    </Fields>
  );
}
