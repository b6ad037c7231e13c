import { useQuery } from "@tanstack/react-query";
import { ArrowUp, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, type Ref, useState } from "react";
import { request } from "../../api/client.ts";
import { Button } from "../../ui/button.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./chat.module.css";

function WhoAnswers(): ReactNode {
  const { data } = useQuery({
    queryKey: ["agent"],
    queryFn: async () => (await request("info", { method: "GET" })).json() as Promise<{ model?: string | null }>,
  });
  if (data === undefined) return null;
  return data.model
    ? `Answers are written by ${data.model}. Its names and links are checked against the catalog, but it can still be wrong.`
    : "The catalog alone answers, since no chat model is set up.";
}

interface ComposerProps {
  readonly ref: Ref<HTMLTextAreaElement>;
  readonly followsUp: boolean;
  readonly pending: boolean;
  readonly onAsk: (question: string) => void;
  /** Given while there is something that can be stopped. */
  readonly onStop: (() => void) | undefined;
}

export function Composer({ ref, followsUp, pending, onAsk, onStop }: ComposerProps): ReactNode {
  const [given, setGiven] = useParam("q");
  const [text, setText] = useState(given);
  const [taken, setTaken] = useState(given);
  if (given !== taken) {
    setTaken(given);
    if (given !== "") setText(given);
  }
  const question = text.trim();
  const submit = (): void => {
    if (pending || question === "") return;
    onAsk(question);
    setText("");
    if (given !== "") setGiven(undefined);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") onStop?.();
    // An input method's Enter only picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit();
  };
  return (
    <div className={styles.composer}>
      <div className={styles.box}>
        <textarea
          ref={ref}
          rows={1}
          maxLength={2000}
          aria-label="Question"
          placeholder={followsUp ? "Ask a follow-up" : "Ask a question"}
          enterKeyHint="send"
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={onKeyDown}
        />
        {onStop ? (
          <Button icon={Square} onClick={onStop}>
            Stop
          </Button>
        ) : (
          <Button
            look="primary"
            icon={ArrowUp}
            label="Send"
            aria-disabled={pending || question === ""}
            onClick={submit}
          />
        )}
      </div>
      <p className="muted">
        <WhoAnswers />
      </p>
    </div>
  );
}
