import type { ReactNode } from "react";

/** A column's SQL type. The title has it as the engine spells it, since case matters inside an enum or a struct. */
export function TypeName({ type }: { readonly type: string }): ReactNode {
  return (
    <span className="mono muted" title={type}>
      {type.toLowerCase()}
    </span>
  );
}
