import { Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Failure, Notice } from "../../ui/notice.tsx";

interface FindingsProps {
  readonly name: string;
  readonly check: Output<"dataset.check">;
}

/** What another tool has done to the dataset, and the repair. */
export function Findings({ name, check: { findings, plan } }: FindingsProps): ReactNode {
  const [asking, ask] = useState(false);
  const repair = useWrite("dataset.check");
  const navigate = useNavigate();
  const confirm = (): void =>
    repair.run({ names: [name], confirm: true }, () => {
      ask(false);
      if (plan.some(({ action }) => action === "remove")) void navigate("/datasets");
    });
  const offer = plan.length > 0 && (
    <Button needs="admin" icon={Wrench} onClick={() => ask(true)}>
      Repair
    </Button>
  );
  return (
    <>
      {findings.map(({ problem, severity, message, remedy }) => (
        <Notice key={problem} tone={severity === "fault" ? "bad" : "warn"} action={offer}>
          {message} {remedy}
        </Notice>
      ))}
      {asking && (
        <Dialog
          title={`Repair ${name}`}
          onClose={() => ask(false)}
          actions={
            <Button look="primary" busy={repair.pending} onClick={confirm}>
              Carry it out
            </Button>
          }
        >
          <ul>
            {plan.map((step, index) => (
              <li key={index}>
                {step.action} {step.kind} {step.name}
                {step.detail && `: ${step.detail}`}
              </li>
            ))}
          </ul>
          <Failure error={repair.error} />
        </Dialog>
      )}
    </>
  );
}
