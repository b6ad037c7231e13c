import { Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useNavigate } from "react-router";
import { useRead } from "../../api/hooks.ts";
import { withQuery } from "../../app/paths.ts";
import { Button } from "../../ui/button.tsx";
import { Field } from "../../ui/field.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import styles from "./features.module.css";
import { lookUpQuery, spellKey, type TypedKey, writeKey } from "./keys.ts";
import type { Feature } from "./types.ts";

interface Props {
  readonly feature: Feature;
  readonly current?: TypedKey | undefined;
}

const searchFor = (key: TypedKey): { search: string } => ({ search: withQuery("", lookUpQuery(key)) });

export function useExamples({ name }: Feature): ReturnType<typeof useRead<"feature.examples">> {
  return useRead("feature.examples", { feature: name }, { costly: true });
}

export function ExampleKeys({ feature, current }: Props): ReactNode {
  return (
    <Loaded read={useExamples(feature)} lines={1}>
      {({ entities }) => (
        <nav aria-label="Example entities" className={styles.examples}>
          <span className="muted small">
            {entities.length > 0 ? "Those that changed most" : "No entity has had a value."}
          </span>
          {entities.map((entity) => {
            const key = writeKey(entity.key);
            const name = spellKey(key);
            return (
              <Link key={name} to={searchFor(key)} title={name} aria-current={current && spellKey(current) === name}>
                {Object.values(key).join(" · ")}
              </Link>
            );
          })}
        </nav>
      )}
    </Loaded>
  );
}

export function KeyForm({ feature, current }: Props): ReactNode {
  const navigate = useNavigate();
  const shown = current && spellKey(current);
  const [draft, setDraft] = useState<TypedKey>();
  const [before, setBefore] = useState(shown);
  if (before !== shown) {
    setBefore(shown);
    // What was typed gives way to another entity, unless that is only the first example arriving.
    if (before !== undefined) setDraft(undefined);
  }
  const key = draft ?? current ?? {};
  return (
    <div className={styles.asking}>
      <form
        aria-label="Entity"
        onSubmit={(event) => {
          event.preventDefault();
          void navigate(searchFor(key));
        }}
      >
        {feature.entity.map((column) => (
          <Field key={column} label={column}>
            <input
              required
              autoComplete="off"
              spellCheck={false}
              title='Write NULL for a missing key, and "" for an empty text.'
              value={key[column] ?? ""}
              onChange={({ target }) => setDraft({ ...key, [column]: target.value })}
            />
          </Field>
        ))}
        <Button type="submit" icon={Search}>
          Look up
        </Button>
      </form>
      <ExampleKeys feature={feature} current={current} />
    </div>
  );
}
