import { Network } from "lucide-react";
import type { ReactNode } from "react";
import { withQuery } from "../app/paths.ts";
import { LinkButton } from "./button.tsx";

export function LineageLink({ name }: { readonly name: string }): ReactNode {
  return (
    <LinkButton icon={Network} to={withQuery("/lineage", { focus: name })}>
      Lineage
    </LinkButton>
  );
}
