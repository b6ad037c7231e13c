import { useCombobox } from "downshift";
import { MessageSquare, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { call } from "../api/client.ts";
import { useRead } from "../api/hooks.ts";
import type { Output } from "../api/types.ts";
import { pathOf, withQuery } from "../app/paths.ts";
import { Failure } from "./notice.tsx";
import { iconOf } from "./object-link.tsx";
import styles from "./search-box.module.css";
import { useSettled } from "./use-settled.ts";

const LIMIT = 12;

type Hit = Output<"search">["hits"][number];
type Choice = Hit | "ask";

interface SearchBoxProps {
  readonly query: string;
  readonly onQuery: (query: string) => void;
  /** Told when a hit is opened, or on Escape. */
  readonly onLeave?: () => void;
}

function HitLine({ hit: { kind, name, description } }: { readonly hit: Hit }): ReactNode {
  const Icon = iconOf(kind);
  return (
    <>
      <Icon aria-hidden size={16} />
      <span className={styles.name}>{name}</span> <span className={styles.kind}>{kind}</span>{" "}
      {description && <span className={styles.description}>{description}</span>}
    </>
  );
}

/** Searches the whole catalog as the user types. */
export function SearchBox({ query, onQuery, onLeave }: SearchBoxProps): ReactNode {
  const navigate = useNavigate();
  const typed = query.trim();
  const asked = useSettled(typed);
  const search = useRead("search", asked === "" ? undefined : { query: asked, limit: LIMIT }, { keepPrevious: true });
  const answered = asked === typed && search.isFetched && !search.isPlaceholderData;
  const hits = search.data?.hits ?? [];
  const choices: Choice[] = typed === "" ? [] : [...hits, "ask"];
  const [pointed, point] = useState(0);

  const open = (choice: Choice): void => {
    const to = choice === "ask" ? undefined : pathOf(choice.kind, choice.name, choice.parent);
    void navigate(to ?? withQuery("/chat", { q: typed }));
    onLeave?.();
  };
  const { getInputProps, getMenuProps, getItemProps } = useCombobox<Choice>({
    items: choices,
    inputValue: query,
    isOpen: choices.length > 0,
    selectedItem: null,
    highlightedIndex: Math.min(pointed, choices.length - 1),
    itemToString: () => query,
    onStateChange({ type, highlightedIndex = -1, selectedItem }) {
      const { InputKeyDownEnter, ItemClick } = useCombobox.stateChangeTypes;
      if (type === InputKeyDownEnter && pointed === 0 && !answered) {
        // The hits in view are still those of fewer letters.
        void call("search", { query: typed, limit: 1 }).then(
          (found) => open(found.hits[0] ?? "ask"),
          () => undefined,
        );
      } else if (selectedItem && (type === InputKeyDownEnter || type === ItemClick)) open(selectedItem);
      else if (highlightedIndex >= 0) point(highlightedIndex);
    },
  });

  return (
    <div className={styles.box} role="search" aria-busy={typed !== "" && !answered}>
      <div className={styles.entry}>
        <Search aria-hidden size={17} />
        <input
          {...getInputProps({
            "aria-label": "Search the store",
            placeholder: "Search by name or by meaning",
            maxLength: 2000,
            onChange({ currentTarget }) {
              point(0);
              onQuery(currentTarget.value);
            },
            onKeyDown({ key }) {
              if (key !== "Escape") return;
              onQuery("");
              onLeave?.();
            },
          })}
        />
      </div>
      <Failure error={search.error} />
      <p role="status" className={hits.length === 0 && typed !== "" && !search.error ? styles.none : "unseen"}>
        {typed !== "" &&
          (!answered ? "Searching…" : hits.length === 0 ? "Nothing fits. Try other words." : `${hits.length} found`)}
      </p>
      <ul {...getMenuProps({ "aria-label": "Hits" })} className={styles.hits}>
        {choices.map((item, index) => (
          <li key={item === "ask" ? item : `${item.kind} ${item.name}`} {...getItemProps({ item, index })}>
            {item === "ask" ? (
              <>
                <MessageSquare aria-hidden size={16} />
                <span className="truncate">Ask in the chat: {typed}</span>
              </>
            ) : (
              <HitLine hit={item} />
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}
