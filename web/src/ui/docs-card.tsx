import { Bot, Braces, Check, Pencil, UserRound } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import type { Provenance } from "../../../src/core/docs/provenance.ts";
import { useWrite } from "../api/hooks.ts";
import type { Input } from "../api/types.ts";
import { Button } from "./button.tsx";
import { Card } from "./card.tsx";
import styles from "./docs-card.module.css";
import { Field } from "./field.tsx";
import { Markdown } from "./markdown.tsx";
import { Failure, Notice } from "./notice.tsx";
import { Time } from "./time.tsx";

/** What the show operations say of their object. */
interface Documented {
  readonly name: string;
  /** The attached store that it is in, which is only read. */
  readonly store?: string | undefined;
  readonly description?: string | undefined;
  readonly provenance?: Provenance | undefined;
  readonly definition?: { readonly text: string } | undefined;
}

interface DocsProps {
  readonly kind: NonNullable<Input<"docs.set">["kind"]>;
  readonly subject: Documented;
}

function Byline({ provenance: { writer, author, at, version } }: { readonly provenance: Provenance }): ReactNode {
  const person = author ?? "a person";
  const who = { person, assistant: `an assistant of ${person}`, model: author ? `the model ${author}` : "a model" };
  const Icon = writer === "person" ? UserRound : Bot;
  return (
    <p className={styles.byline}>
      <Icon aria-hidden size={13} />
      <span>
        Written by {who[writer]} <Time at={at} ago />
        {version !== undefined && `, about version ${version}`}
      </span>
    </p>
  );
}

export function DocsEditor({ kind, subject, onDone }: DocsProps & { readonly onDone: () => void }): ReactNode {
  const [description, setDescription] = useState(subject.description ?? "");
  const write = useWrite("docs.set");
  const save = (): void => {
    if (!write.pending) write.run({ kind, target: subject.name, description }, onDone);
  };
  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent): void => {
    if (key === "Enter" && (ctrlKey || metaKey)) save();
    // A slip of the finger must not throw away what was typed.
    if (key === "Escape" && description === (subject.description ?? "")) onDone();
  };
  return (
    <div className="stack tight">
      <Field label="Description" hint="Markdown. Search and answers use it at once, and no model overwrites it.">
        <textarea
          autoFocus
          rows={5}
          value={description}
          placeholder="What it means, in the words that people would search for"
          onChange={({ target }) => setDescription(target.value)}
          onKeyDown={onKeyDown}
        />
      </Field>
      <Failure error={write.error} />
      <div className="row">
        <Button look="primary" needs="write" busy={write.pending} onClick={save}>
          Save
        </Button>
        <Button onClick={onDone}>Cancel</Button>
      </div>
    </div>
  );
}

function Outdated({ kind, subject: { name, store, description = "" } }: DocsProps): ReactNode {
  const write = useWrite("docs.set");
  const confirm = (
    <Button
      icon={Check}
      needs="write"
      busy={write.pending}
      onClick={() => write.run({ kind, target: name, description })}
    >
      Still true
    </Button>
  );
  return (
    <>
      <Notice tone="warn" action={store === undefined && confirm}>
        This may be outdated: the definition has changed since it was written.
      </Notice>
      <Failure error={write.error} />
    </>
  );
}

function Description({ kind, subject }: DocsProps): ReactNode {
  const { description, provenance } = subject;
  if (!description) return <p className="muted">Nobody has described it yet.</p>;
  return (
    <div className="stack tight">
      <Markdown>{description}</Markdown>
      {provenance && <Byline provenance={provenance} />}
      {provenance?.stale && <Outdated kind={kind} subject={subject} />}
    </div>
  );
}

/** What people and models have written of an object, edited in place, and what its definition itself says. */
export function DocsCard({ kind, subject }: DocsProps): ReactNode {
  // By name, so that a draft never moves on to the next object that the page shows.
  const [edited, setEdited] = useState<string>();
  const button = useRef<HTMLButtonElement>(null);
  const close = (): void => {
    setEdited(undefined);
    button.current?.focus();
  };
  const editing = edited === subject.name;
  const edit = (
    <Button
      ref={button}
      look="quiet"
      icon={Pencil}
      needs="write"
      aria-expanded={editing}
      onClick={() => setEdited(subject.name)}
    >
      Edit
    </Button>
  );
  return (
    <Card
      title="Documentation"
      note={subject.store && `Edit it in the store ${subject.store}`}
      actions={subject.store === undefined && edit}
    >
      {editing ? (
        <DocsEditor kind={kind} subject={subject} onDone={close} />
      ) : (
        <Description kind={kind} subject={subject} />
      )}
      {subject.definition && (
        <div className={`stack tight ${styles.reading}`}>
          {/* Backticks quote SQL here, and nothing else is Markdown: a star multiplies. */}
          <p>
            {subject.definition.text
              .split("`")
              .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
          </p>
          <p className={styles.byline}>
            <Braces aria-hidden size={13} />
            Read from its definition, so never outdated
          </p>
        </div>
      )}
    </Card>
  );
}
