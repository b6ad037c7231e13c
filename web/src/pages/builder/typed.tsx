import { type ComponentProps, type ReactNode, useState } from "react";
import { useParam } from "../../ui/use-param.ts";

/** The URL follows a moment after each key, too late for the caret, so the text is held here while it is typed. */
export function useTypedParam(name: string): [string, ComponentProps<"input">] {
  const [stored, store] = useParam(name);
  const [draft, setDraft] = useState<string>();
  const value = draft ?? stored;
  return [
    value,
    {
      value,
      onBlur: () => setDraft(undefined),
      onChange({ target }) {
        setDraft(target.value);
        store(target.value);
      },
    },
  ];
}

/** Whether a text in lower case holds every word of the query. */
export function matcherOf(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

/** Reaches the URL on Enter or on leaving it, since half a date is an error. */
export function ParamInput({ param, ...rest }: { readonly param: string } & ComponentProps<"input">): ReactNode {
  const [stored, store] = useParam(param);
  const [draft, setDraft] = useState<{ over: string; text: string }>();
  if (draft && draft.over !== stored) setDraft(undefined);
  const commit = (): void => draft && store(draft.text.trim());
  return (
    <input
      {...rest}
      value={draft?.text ?? stored}
      onChange={({ target }) => setDraft({ over: stored, text: target.value })}
      onBlur={commit}
      onKeyDown={({ key }) => key === "Enter" && commit()}
    />
  );
}

interface ParamSelectProps extends ComponentProps<"select"> {
  readonly param: string;
  /** Each value with its label. */
  readonly choices: readonly (readonly [string, string])[];
}

export function ParamSelect({ param, choices, value, ...rest }: ParamSelectProps): ReactNode {
  const [stored, store] = useParam(param);
  const shown = String(value ?? stored);
  return (
    <select {...rest} value={shown} onChange={({ target }) => store(target.value)}>
      {!choices.some(([choice]) => choice === shown) && <option value={shown}>{shown || "Choose…"}</option>}
      {choices.map(([choice, label]) => (
        <option key={choice} value={choice}>
          {label}
        </option>
      ))}
    </select>
  );
}
