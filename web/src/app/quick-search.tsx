import { Search } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Dialog } from "../ui/dialog.tsx";
import { SearchBox } from "../ui/search-box.tsx";

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof HTMLElement && target.matches("input, textarea, select");
}

/** Search from any page: by its button, with / or with Ctrl-K. */
export function QuickSearch({ className }: { readonly className: string | undefined }): ReactNode {
  const [query, setQuery] = useState<string>();
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !isTyping(event))) return;
      event.preventDefault();
      setQuery((typed) => typed ?? "");
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  const close = (): void => setQuery(undefined);
  return (
    <>
      <button type="button" className={className} aria-keyshortcuts="/ Control+K" onClick={() => setQuery("")}>
        <Search aria-hidden size={15} />
        Search
        <kbd aria-hidden>/</kbd>
      </button>
      {query !== undefined && (
        <Dialog title="Search" bare onClose={close}>
          <SearchBox query={query} onQuery={setQuery} onLeave={close} />
        </Dialog>
      )}
    </>
  );
}
