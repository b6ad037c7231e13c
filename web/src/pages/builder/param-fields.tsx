import { type ComponentProps, type ReactNode, useState } from "react";
import { useParam } from "../../ui/use-param.ts";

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
