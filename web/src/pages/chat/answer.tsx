import { createContext, type ReactNode, use } from "react";
import type { Components } from "react-markdown";
import { Markdown } from "../../ui/markdown.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import type { Turn } from "./use-conversation.ts";

type Citation = Turn["citations"][number];

const Citations = createContext<readonly Citation[]>([]);

/** A model may leave out a name's process, or add its domain. A name that fits several objects links to none. */
function citedAs(written: string, citations: readonly Citation[]): Citation | undefined {
  const name = written.toLowerCase();
  const fitting = (fits: (full: string) => boolean): Citation[] =>
    citations.filter((citation) => fits(citation.name.toLowerCase()));
  const whole = fitting((full) => full === name);
  const found = whole.length > 0 ? whole : fitting((full) => full.endsWith(`.${name}`) || name.endsWith(`.${full}`));
  return found.length === 1 ? found[0] : undefined;
}

function Name({ children }: { readonly children?: ReactNode }): ReactNode {
  const citations = use(Citations);
  const cited = typeof children === "string" && citedAs(children, citations);
  return cited ? (
    <ObjectLink {...cited} bare>
      {children}
    </ObjectLink>
  ) : (
    <code>{children}</code>
  );
}

/** A link that leaves the store shows its own address, so that it cannot pass for a citation. */
function Address({ href = "", children }: { readonly href?: string; readonly children?: ReactNode }): ReactNode {
  if (!/^https?:\/\//i.test(href)) return children;
  const link = (
    <a href={href} target="_blank" rel="noreferrer">
      {href}
    </a>
  );
  if (children === href) return link;
  return (
    <>
      {children} ({link})
    </>
  );
}

const PARTS: Components = { code: Name, a: Address };

interface AnswerProps {
  readonly text: string;
  readonly citations: readonly Citation[];
}

/** Each citation is a link: in the text where its name is, or else under it. */
export function Answer({ text, citations }: AnswerProps): ReactNode {
  const linked = new Set([...text.matchAll(/`([^`\n]+)`/g)].map(([, name = ""]) => citedAs(name, citations)));
  const rest = citations.filter((citation) => !linked.has(citation));
  return (
    <Citations value={citations}>
      <Markdown components={PARTS}>{text}</Markdown>
      {rest.length > 0 && (
        <div className="row small">
          <span className="muted">Refers to</span>
          {rest.map((citation) => (
            <ObjectLink key={`${citation.kind} ${citation.name}`} {...citation} />
          ))}
        </div>
      )}
    </Citations>
  );
}
