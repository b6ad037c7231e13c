import { History, Plus } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { hasCode } from "../../api/client.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import styles from "./chat.module.css";
import { Composer } from "./composer.tsx";
import { AttemptedExchange, SavedExchange } from "./exchange.tsx";
import { ProposalCard } from "./proposal.tsx";
import { Starters } from "./starters.tsx";
import { Threads } from "./threads.tsx";
import { type Conversation, type Said, useConversation } from "./use-conversation.ts";

interface PartProps {
  readonly conversation: Conversation;
  readonly onSend: (said: Said) => void;
}

function SavedTurns({ conversation: { saved, pending }, onSend }: PartProps): ReactNode {
  if (hasCode(saved.error, "NOT_FOUND")) {
    return <Notice>This chat is no longer kept, or it is someone else's. A question starts it afresh.</Notice>;
  }
  return (
    <Loaded read={saved}>
      {(thread) => (
        <>
          {thread.turnCount > thread.turns.length && (
            <Notice>Only the last {thread.turns.length} answers of this chat are kept.</Notice>
          )}
          {thread.turns.map((turn) => (
            <SavedExchange key={turn.at} turn={turn}>
              {turn.proposal && (
                <ProposalCard proposal={turn.proposal} thread={thread} pending={pending} onDecide={onSend} />
              )}
            </SavedExchange>
          ))}
        </>
      )}
    </Loaded>
  );
}

/** Keeps the start of the latest exchange in view, until the reader scrolls away. */
function Transcript({ conversation, onSend }: PartProps): ReactNode {
  const { thread, saved, attempt } = conversation;
  const scroller = useRef<HTMLElement>(null);
  const following = useRef(true);
  const putAt = useRef(0);
  useLayoutEffect(() => {
    following.current = true;
  }, [thread, attempt?.said]);
  useLayoutEffect(() => {
    const view = scroller.current;
    if (!view || !following.current) return;
    view.scrollTop = view.querySelector<HTMLElement>("article:last-of-type")?.offsetTop ?? 0;
    putAt.current = view.scrollTop;
  }, [thread, saved.data, attempt]);
  return (
    <section
      ref={scroller}
      className={styles.transcript}
      aria-label="Conversation"
      tabIndex={0}
      onScroll={({ currentTarget }) => {
        following.current = Math.abs(currentTarget.scrollTop - putAt.current) < 40;
      }}
    >
      <div>
        {thread !== "" && <SavedTurns conversation={conversation} onSend={onSend} />}
        {attempt && <AttemptedExchange attempt={attempt} onRetry={() => onSend(attempt.said)} />}
        {thread === "" && !attempt && <Starters onAsk={(question) => onSend({ question })} />}
      </div>
    </section>
  );
}

/** A screen reader hears the answer once, when it is final, and no draft. A failure announces itself. */
function announcementOf({ pending, arrived }: Conversation): string {
  if (pending) return "Working on it.";
  return arrived === undefined ? "" : `Answer: ${arrived.replaceAll(/```[\s\S]*?```/g, "(code)").replaceAll("`", "")}`;
}

export default function Chat(): ReactNode {
  const conversation = useConversation();
  const { thread, attempt, pending } = conversation;
  const [listing, setListing] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  // What was pressed goes away. On a touch screen, the keyboard would cover the answer.
  const focusBox = (): void => {
    if (!matchMedia("(pointer: coarse)").matches) box.current?.focus();
  };
  useEffect(focusBox, []);
  const send = (said: Said): void => {
    conversation.send(said);
    focusBox();
  };
  const actions = (
    <>
      <Button className={styles.narrowOnly} icon={History} onClick={() => setListing(true)}>
        Earlier chats
      </Button>
      <Button
        icon={Plus}
        onClick={() => {
          conversation.startAnew();
          focusBox();
        }}
      >
        New chat
      </Button>
    </>
  );
  return (
    <Page title="Chat" actions={actions} fill>
      <p role="status" aria-label="Latest answer" className="unseen">
        {announcementOf(conversation)}
      </p>
      {listing && (
        <Dialog title="Earlier chats" onClose={() => setListing(false)}>
          <Threads open={thread} onPick={() => setListing(false)} />
        </Dialog>
      )}
      <div className={styles.layout}>
        <div className={styles.talk}>
          <Transcript conversation={conversation} onSend={send} />
          <Composer
            ref={box}
            followsUp={thread !== ""}
            pending={pending}
            onAsk={(question) => send({ question })}
            // A write goes on when its caller leaves, so an approval has no Stop.
            onStop={pending && attempt?.said.question !== undefined ? conversation.stop : undefined}
          />
        </div>
        <nav aria-label="Earlier chats" className={styles.earlier}>
          <h2>Earlier chats</h2>
          <Threads open={thread} />
        </nav>
      </div>
    </Page>
  );
}
