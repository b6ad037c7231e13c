import { Check, ChevronRight, LoaderCircle, RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../../ui/button.tsx";
import { plural } from "../../ui/format.ts";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { Answer } from "./answer.tsx";
import styles from "./chat.module.css";
import type { Attempt, Said, Turn } from "./use-conversation.ts";

/** The last paragraph of an answer with a proposal, which the proposal's card says better. */
const APPROVAL_NOTE = /\n\nNothing is built [^\n]*$/;

function Question({ question, approve }: Said): ReactNode {
  return <h2 className={styles.question}>{question ?? `${approve ? "Approve" : "Decline"} the proposal`}</h2>;
}

function Steps({ steps, going = false }: { readonly steps: readonly string[]; readonly going?: boolean }): ReactNode {
  return (
    <ol className={styles.steps} aria-label="Steps">
      {steps.map((step, index) => (
        <li key={index}>
          {going && index === steps.length - 1 ? (
            <LoaderCircle aria-hidden size={13} className={styles.spinning} />
          ) : (
            <Check aria-hidden size={13} />
          )}
          {step}
        </li>
      ))}
    </ol>
  );
}

export function SavedExchange({ turn, children }: { readonly turn: Turn; readonly children: ReactNode }): ReactNode {
  const { question, approved, answer, citations, proposal, steps, model, warnings } = turn;
  return (
    <article className={styles.exchange}>
      <Question question={question} approve={approved} />
      {question !== undefined && (
        <details className={styles.how}>
          <summary>
            <ChevronRight aria-hidden size={13} />
            {model === undefined ? "From the catalog" : `Written by ${model}`}, in {plural(steps.length, "step")}
          </summary>
          <Steps steps={steps} />
        </details>
      )}
      <Answer text={proposal ? answer.replace(APPROVAL_NOTE, "") : answer} citations={citations} />
      <Warnings warnings={warnings} />
      {children}
    </article>
  );
}

interface AttemptProps {
  readonly attempt: Attempt;
  readonly onRetry: () => void;
}

export function AttemptedExchange({ attempt: { said, steps, draft, ended }, onRetry }: AttemptProps): ReactNode {
  const retry = (
    <Button icon={RotateCcw} onClick={onRetry}>
      Try again
    </Button>
  );
  return (
    <article className={styles.exchange} aria-busy={ended === undefined}>
      <Question {...said} />
      {ended === undefined && <Steps steps={steps.length > 0 ? steps : ["Sending"]} going />}
      {draft !== "" && <Answer text={draft} citations={[]} />}
      {ended !== undefined && (
        <Notice tone={ended === "stopped" ? "plain" : "bad"} action={retry}>
          {ended === "stopped" ? "You stopped this answer." : ended.message}
        </Notice>
      )}
    </article>
  );
}
