import { Check, Copy } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "./button.tsx";
import styles from "./code.module.css";

export function CopyButton({ text }: { readonly text: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(setCopied, 1500, false) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  // Browsers give the clipboard only to pages on HTTPS or on this machine.
  if (!isSecureContext) return null;
  return (
    <Button
      look="quiet"
      icon={copied ? Check : Copy}
      label={copied ? "Copied" : "Copy"}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
    />
  );
}

/** A line for the terminal. */
export function Command({ children }: { readonly children: string }): ReactNode {
  return (
    <div className={styles.frame}>
      <pre className={styles.command}>{children}</pre>
      <CopyButton text={children} />
    </div>
  );
}
