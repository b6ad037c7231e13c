import { type ReactNode, useId, useState } from "react";
import { type Read, useRead } from "../../api/hooks.ts";
import type { Input, OperationName, Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Failure } from "../../ui/notice.tsx";
import { Progress } from "../../ui/progress.tsx";

interface ConfirmProps<Name extends OperationName> {
  readonly title: string;
  /** The call that shows what would happen. */
  readonly preview: Name;
  readonly input: Input<Name>;
  /** The user has fields to fill in before there is anything to preview. */
  readonly blank?: boolean;
  readonly form?: ReactNode;
  /** The words on the button that does it; `undefined` where there is nothing to do. */
  readonly verb: (previewed: Output<Name>) => string | undefined;
  readonly danger?: boolean;
  readonly onConfirm: (previewed: Output<Name>) => void;
  readonly onClose: () => void;
  readonly children: (previewed: Output<Name>) => ReactNode;
}

/** Offers a change only under a preview of exactly what is in its form. */
export function Confirm<Name extends OperationName>(props: ConfirmProps<Name>): ReactNode {
  const { title, preview, input, blank = false, form, verb, danger, onConfirm, onClose, children } = props;
  const formId = useId();
  const [asked, ask] = useState(blank ? undefined : JSON.stringify(input));
  const isAsked = asked === JSON.stringify(input);
  const read: Read<Output<Name>> = useRead(preview, isAsked ? input : undefined);
  const previewed = isAsked && !read.isFetching && !read.error ? read.data : undefined;
  const label = previewed && verb(previewed);
  const confirm = (): void => {
    onClose();
    if (previewed) onConfirm(previewed);
  };
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      {label ? (
        <Button key="confirm" look={danger ? "danger" : "primary"} needs="write" onClick={confirm}>
          {label}
        </Button>
      ) : (
        <Button key="preview" look="primary" type="submit" form={formId} busy={read.isFetching}>
          Preview
        </Button>
      )}
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      <form
        id={formId}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (isAsked) void read.refetch();
          else ask(JSON.stringify(input));
        }}
      >
        {form}
      </form>
      <div className="stack" aria-live="polite">
        {read.isFetching && <Progress label="Working out what would change" progress={undefined} />}
        {isAsked && !read.isFetching && <Failure error={read.error} />}
        {previewed && children(previewed)}
      </div>
    </Dialog>
  );
}
