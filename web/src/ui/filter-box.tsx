import type { ComponentProps, ReactNode } from "react";

interface FilterBoxProps extends Pick<ComponentProps<"input">, "value" | "defaultValue" | "placeholder" | "size"> {
  /** Also its placeholder, unless one is given. */
  readonly label: string;
  readonly onChange: (text: string) => void;
}

export function FilterBox({ label, placeholder = label, onChange, ...rest }: FilterBoxProps): ReactNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={placeholder}
      onChange={({ target }) => onChange(target.value)}
      {...rest}
    />
  );
}
