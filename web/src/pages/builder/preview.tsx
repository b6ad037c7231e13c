import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { hasCode } from "../../api/client.ts";
import { callWithFile } from "../../api/files.ts";
import type { Read } from "../../api/hooks.ts";
import { Button } from "../../ui/button.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { useParam } from "../../ui/use-param.ts";
import { RowsCard } from "../datasets/rows-card.tsx";
import styles from "./builder.module.css";
import { type Built, Coverage } from "./coverage.tsx";
import { keyOf, type Recipe } from "./recipe.ts";

/** Each preview sends the whole file, so a larger one waits to be asked for. */
const LARGEST_AUTOMATIC = 25_000_000;
const PAUSE_MS = 250;

/** Repeating a call would send the file again. */
export const COSTLY = { staleTime: 300_000, refetchOnWindowFocus: false };

const isLarge = (recipe: Recipe): boolean => (recipe.file?.size ?? 0) > LARGEST_AUTOMATIC;

export function usePreview(recipe: Recipe): Read<Built> {
  return useQuery<Built>({
    ...COSTLY,
    queryKey: ["preview", keyOf(recipe)],
    enabled: !isLarge(recipe),
    ...(!isLarge(recipe) && { placeholderData: keepPreviousData }),
    async queryFn({ signal }) {
      // A choice that is soon followed by another is given up before the server hears of it.
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      return callWithFile(recipe.operation, recipe.input, { file: recipe.file, signal });
    },
  });
}

export function Preview({ recipe, preview }: { readonly recipe: Recipe; readonly preview: Read<Built> }): ReactNode {
  const [mixed, mix] = useParam("mixedVersions");
  if (isLarge(recipe) && preview.isPending && !preview.isFetching) {
    return (
      <Notice action={<Button onClick={() => void preview.refetch()}>Preview</Button>}>
        This file is large, and each preview sends all of it.
      </Notice>
    );
  }
  if (hasCode(preview.error, "MIXED_VERSIONS")) {
    return (
      <Notice tone="bad" action={<Button onClick={() => mix("true")}>Allow mixed versions</Button>}>
        {preview.error.message}
      </Notice>
    );
  }
  return (
    <Loaded read={preview} lines={8}>
      {(built) => (
        <div className={`stack ${styles.result}`} aria-busy={preview.isPlaceholderData}>
          {mixed !== "" && recipe.kind === "join" && (
            <Notice tone="warn" action={<Button onClick={() => mix(undefined)}>Refuse them</Button>}>
              Values from different definitions of one feature are allowed.
            </Notice>
          )}
          <Warnings warnings={built.warnings} />
          <RowsCard {...built} />
          <Coverage built={built} />
        </div>
      )}
    </Loaded>
  );
}
