import { LoaderCircle, Lock, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "react-router";
import { permits } from "../../../src/kernel/access.ts";
import { useAccess } from "../api/hooks.ts";
import type { Access } from "../api/types.ts";
import styles from "./button.module.css";

interface Looks {
  readonly look?: "plain" | "primary" | "quiet" | "danger";
  readonly icon?: LucideIcon;
}

interface ButtonProps extends Looks, ComponentProps<"button"> {
  /** The name of one that shows only its icon. */
  readonly label?: string;
  readonly busy?: boolean;
  /** Below this access level it does nothing, and says why. */
  readonly needs?: Access;
}

function Pressable({
  look = "plain",
  icon,
  label,
  busy = false,
  className = "",
  children,
  ...rest
}: ButtonProps): ReactNode {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      className={`${styles.button} ${className}`}
      data-look={look}
      aria-label={label}
      title={label}
      aria-busy={busy}
      {...rest}
      // A disabled button would drop the keyboard's focus.
      {...(busy && { "aria-disabled": true, onClick: (event) => event.preventDefault() })}
    >
      {Icon && <Icon aria-hidden size={15} />}
      {children}
    </button>
  );
}

function Guarded({ needs, ...props }: ButtonProps & { readonly needs: Access }): ReactNode {
  if (permits(useAccess(), needs)) return <Pressable {...props} />;
  const why = `This needs ${needs} access. Start the server with --access ${needs}, or sign in with a token that has it.`;
  return (
    <span className={styles.locked}>
      <Pressable {...props} type="button" icon={Lock} aria-disabled aria-description={why} onClick={undefined} />
      <span aria-hidden className={styles.why}>
        {why}
      </span>
    </span>
  );
}

export function Button({ needs, ...props }: ButtonProps): ReactNode {
  return needs === undefined ? <Pressable {...props} /> : <Guarded needs={needs} {...props} />;
}

export function LinkButton({
  look = "plain",
  icon: Icon,
  children,
  ...link
}: Looks & ComponentProps<typeof Link>): ReactNode {
  return (
    <Link className={styles.button} data-look={look} {...link}>
      {Icon && <Icon aria-hidden size={15} />}
      {children}
    </Link>
  );
}
