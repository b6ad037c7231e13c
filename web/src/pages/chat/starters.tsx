import { MessageSquare } from "lucide-react";
import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Empty } from "../../ui/empty.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import styles from "./chat.module.css";

type Feature = Output<"feature.list">["features"][number];

const ABOUT_ONE: readonly ((name: string) => string)[] = [
  (name) => `How is ${name} computed?`,
  (name) => `Where does ${name} come from?`,
  (name) => `What uses ${name}?`,
  (name) => `Build a dataset with ${name}`,
];

/** Spread over the features, so that the questions are about several processes. */
function startersOf(features: readonly Feature[]): string[] {
  const own = features.filter(({ store }) => store === undefined);
  const aboutOne = ABOUT_ONE.flatMap((word, index) => {
    const feature = own[Math.floor((index * own.length) / ABOUT_ONE.length)];
    return feature ? word(feature.name) : [];
  });
  return ["What is in this store?", "What is stale?", ...aboutOne];
}

export function Starters({ onAsk }: { readonly onAsk: (question: string) => void }): ReactNode {
  return (
    <Loaded read={useRead("feature.list", { limit: 100 })}>
      {({ features }) =>
        features.length === 0 ? (
          <Empty icon={MessageSquare} title="No features to ask about yet" command="almanac process define --help">
            Define a process, and ask here what its features mean, where they come from and whether they are fresh.
          </Empty>
        ) : (
          <div className={styles.starters}>
            <h2>Ask about this store</h2>
            <p className="muted">What a feature means, where it comes from, what uses it, or why it is late.</p>
            <ul aria-label="Questions to start with">
              {startersOf(features).map((question) => (
                <li key={question}>
                  <button type="button" onClick={() => onAsk(question)}>
                    {question}
                  </button>
                </li>
              ))}
            </ul>
          </div>
        )
      }
    </Loaded>
  );
}
