import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { useAccess } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant } from "../../ui/format.ts";
import type { Said, Thread, Turn } from "./use-conversation.ts";

type Proposal = NonNullable<Turn["proposal"]>;

const SHAPES: Readonly<Record<Proposal["operation"], string>> = {
  "dataset.snapshot": "A snapshot: one row for each entity",
  "dataset.history": "A history: one row for each entity and period",
  "dataset.join": "A training set: one row for each row of the spine",
};
const LABELS = new Map(Object.entries({ into: "Name", at: "As of", start: "From", end: "Until" }));
const FATES = {
  open: ["accent", "Waits for you"],
  approved: ["good", "Approved"],
  declined: ["plain", "Declined"],
  replaced: ["plain", "No longer open"],
} as const;

function fateOf({ id }: Proposal, { turns, openProposal }: Thread): keyof typeof FATES {
  if (id === openProposal) return "open";
  if (turns.some(({ approved }) => approved === id)) return "approved";
  return turns.some(({ declined }) => declined === id) ? "declined" : "replaced";
}

function spell(value: unknown): string {
  if (Array.isArray(value)) return value.map(spell).join(", ");
  if (typeof value !== "string") return JSON.stringify(value);
  return /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) ? `${formatInstant(value)} UTC` : value;
}

/** Every field of the call, since the call is what gets approved, whatever the answer says of it. */
function factsOf({ operation, input }: Proposal): Record<string, string> {
  const fields = Object.entries(input).map(([field, value]): [string, string] => [
    LABELS.get(field) ?? field.charAt(0).toUpperCase() + field.slice(1),
    spell(value),
  ]);
  const isLive = operation === "dataset.snapshot" && input.at === undefined;
  return {
    ...Object.fromEntries(fields),
    ...(isLive && { "As of": "The moment it is read" }),
    Shape: SHAPES[operation],
  };
}

interface ProposalProps {
  readonly proposal: Proposal;
  readonly thread: Thread;
  readonly pending: boolean;
  readonly onDecide: (said: Said) => void;
}

export function ProposalCard({ proposal, thread, pending, onDecide }: ProposalProps): ReactNode {
  const fate = fateOf(proposal, thread);
  const [tone, label] = FATES[fate];
  const isLocked = useAccess() === "read";
  return (
    <Card title="Proposed dataset" actions={<Badge tone={tone}>{label}</Badge>}>
      <Facts facts={factsOf(proposal)} />
      {fate === "open" && (
        <>
          <p className="muted small">
            {isLocked
              ? "You cannot approve it with read-only access. Start the server with --access write, or sign in with a token that has it. The proposal stays open meanwhile."
              : "Nothing is built until you approve. That adds this dataset, and replaces nothing."}
          </p>
          <div className="row">
            <Button
              look="primary"
              icon={Check}
              needs="write"
              disabled={pending}
              onClick={() => onDecide({ approve: proposal.id })}
            >
              Approve
            </Button>
            <Button disabled={pending} onClick={() => onDecide({ decline: proposal.id })}>
              Decline
            </Button>
          </div>
        </>
      )}
    </Card>
  );
}
