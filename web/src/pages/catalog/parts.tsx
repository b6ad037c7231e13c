import type { ReactNode } from "react";
import { formatNumber } from "../../ui/format.ts";
import { ObjectLink } from "../../ui/object-link.tsx";

const MOST_SHOWN = 20;

export function Relatives({ of }: { readonly of: readonly { kind: string; name: string }[] }): ReactNode {
  if (of.length === 0) return <span className="muted">Nothing yet</span>;
  const links = (
    <div className="row">
      {of.map(({ kind, name }) => (
        <ObjectLink key={`${kind} ${name}`} kind={kind} name={name} />
      ))}
    </div>
  );
  if (of.length <= MOST_SHOWN) return links;
  return (
    <details>
      <summary>Show all {formatNumber(of.length)}</summary>
      {links}
    </details>
  );
}
