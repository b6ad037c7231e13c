import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useId, useState } from "react";
import { useNavigate } from "react-router";
import { sameName } from "../../../../src/kernel/text.ts";
import { call } from "../../api/client.ts";
import { callWithFile } from "../../api/files.ts";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { pathOf } from "../../app/paths.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Field } from "../../ui/field.tsx";
import { Failure, Notice } from "../../ui/notice.tsx";
import type { Recipe } from "./recipe.ts";

function isTaken(list: Output<"dataset.list"> | undefined, wanted: string): boolean {
  return (list?.datasets ?? []).some(
    ({ name, domain }) => sameName(name, wanted) || sameName(`${domain}.${name}`, wanted),
  );
}

/** @returns The name that the store gave it. */
async function save(recipe: Recipe, name: string, replace: boolean): Promise<string> {
  if (recipe.operation === "dataset.join") {
    const input = { ...recipe.input, into: name, ifExists: replace ? "replace" : "fail" } as const;
    return (await callWithFile("dataset.join", input, recipe)).into ?? name;
  }
  const { features = [], join, at, start, end } = recipe.input;
  const view = { name, features, join };
  const saving =
    recipe.kind === "history"
      ? call("dataset.history", { ...view, start, end })
      : call("dataset.snapshot", { ...view, at });
  return (await saving).name;
}

export function SaveDialog({ recipe, onClose }: { readonly recipe: Recipe; readonly onClose: () => void }): ReactNode {
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  const list = useRead("dataset.list", EVERYTHING);
  const taken = isTaken(list.data, name);
  const cache = useQueryClient();
  const navigate = useNavigate();
  const { mutate, isPending, error } = useMutation({
    async mutationFn() {
      // Defining a view replaces its namesake without asking, and the list in hand may be old.
      if (!taken && isTaken((await list.refetch({ throwOnError: true })).data, name))
        throw new Error("Nothing was saved.");
      return save(recipe, name, taken);
    },
    onSuccess: () => cache.invalidateQueries({ refetchType: "none" }),
  });
  const form = useId();
  const isView = recipe.kind !== "join";
  const pinned = isView && recipe.input.knownAt !== undefined;
  return (
    <Dialog
      title="Save in the store"
      onClose={onClose}
      actions={
        <Button look={taken ? "danger" : "primary"} type="submit" form={form} busy={isPending} disabled={pinned}>
          {taken ? "Replace" : "Save"}
        </Button>
      }
    >
      <form
        id={form}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(undefined, { onSuccess: (saved) => void navigate(pathOf("dataset", saved) ?? "/datasets") });
        }}
      >
        <Field
          label="Name"
          hint={
            isView
              ? "It is kept as a view, in which new runs show at once."
              : "It is kept as a table, with its receipt."
          }
        >
          <input required value={typed} onChange={({ target }) => setTyped(target.value)} />
        </Field>
        {taken && (
          <label className="row">
            <input type="checkbox" required />
            {name} exists. Replace it, for all who read it.
          </label>
        )}
        {pinned && (
          <Notice tone="warn">
            A view always shows today's knowledge. Set "As known at" to today, or download these rows.
          </Notice>
        )}
        <Failure error={error ?? list.error} />
      </form>
    </Dialog>
  );
}
