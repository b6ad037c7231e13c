import { type FormEvent, type ReactNode, useState } from "react";
import { looksLikeFile } from "../../../../src/core/datasets/spine-text.ts";
import { useRead } from "../../api/hooks.ts";
import { Button } from "../../ui/button.tsx";
import { Code } from "../../ui/code.tsx";
import { Field } from "../../ui/field.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./pipeline.module.css";
import type { Pipeline } from "./words.ts";

const ENGINES = [
  ["duckdb", "DuckDB"],
  ["postgres", "PostgreSQL"],
  ["teradata", "Teradata"],
  ["trino", "Trino"],
] as const;

/** The pipeline as one query over any rows; at first, those that it was fitted on, unless they are in a file. */
export function Query({ pipeline: { name, version, fittedOn } }: { readonly pipeline: Pipeline }): ReactNode {
  const [from, setFrom] = useParam("from", fittedOn && !looksLikeFile(fittedOn.from) ? fittedOn.from : "");
  const [typed, setTyped] = useState(from);
  const [chosen, choose] = useParam("engine");
  const engine = ENGINES.find(([id]) => id === chosen)?.[0];
  const read = useRead("prep.sql", from === "" ? undefined : { name, version, from, engine });
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    setFrom(typed.trim());
  };
  return (
    <>
      <form className={styles.form} onSubmit={submit}>
        <Field label="Table, dataset or SELECT to read">
          <input required value={typed} onChange={({ target }) => setTyped(target.value)} />
        </Field>
        <Field label="Engine">
          <select value={engine ?? ""} onChange={({ target }) => choose(target.value)}>
            <option value="">The store's</option>
            {ENGINES.map(([id, label]) => (
              <option key={id} value={id}>
                {label}
              </option>
            ))}
          </select>
        </Field>
        <Button type="submit">Write the query</Button>
      </form>
      {from === "" ? (
        <p className="muted">The query reads rows in the database, so name a table that has the pipeline's inputs.</p>
      ) : (
        <Loaded read={read}>
          {({ sql, warnings }) => (
            <>
              <Warnings warnings={warnings} />
              <Code>{sql}</Code>
            </>
          )}
        </Loaded>
      )}
    </>
  );
}
