import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Button } from "./button.tsx";
import styles from "./dialog.module.css";

interface DialogProps {
  readonly title: string;
  readonly onClose: () => void;
  /** The buttons at its foot. */
  readonly actions?: ReactNode;
  /** Only its content shows, and a click beside it closes it. */
  readonly bare?: boolean;
  readonly children: ReactNode;
}

/** Open for as long as it is mounted. */
export function Dialog({ title, onClose, actions, bare = false, children }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing gives the focus back to what opened it.
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      className={styles.dialog}
      aria-label={title}
      onClose={({ currentTarget }) => !currentTarget.open && onClose()}
      onClick={({ target, currentTarget }) => bare && target === currentTarget && onClose()}
    >
      {bare ? (
        children
      ) : (
        <div className={styles.inside}>
          <div className={styles.head}>
            <h2>{title}</h2>
            <Button look="quiet" icon={X} label="Close" onClick={onClose} />
          </div>
          {children}
          {actions && <div className={styles.actions}>{actions}</div>}
        </div>
      )}
    </dialog>
  );
}
