import { Highlight } from "prism-react-renderer";
import type { ReactNode } from "react";
import styles from "./code.module.css";
import { CopyButton } from "./command.tsx";

/** Colours come from the style sheet. */
const NO_THEME = { plain: {}, styles: [] };
/** Longer code takes seconds to colour. */
const LONGEST_COLOURED = 60_000;

interface CodeProps {
  /** `sql`, `ts`, `python`, `json` or `yaml`. Any other is plain. */
  readonly language?: string;
  readonly children: string;
}

export function Code({ language = "sql", children }: CodeProps): ReactNode {
  const code = children.replace(/^\s*\n/, "").trimEnd();
  return (
    <div className={styles.frame}>
      <pre className={styles.code} tabIndex={0}>
        {code.length > LONGEST_COLOURED ? (
          code
        ) : (
          <Highlight code={code} language={language} theme={NO_THEME}>
            {({ tokens }) => (
              <>
                {tokens.map((line, number) => (
                  <div key={number}>
                    {line.map(({ types, content }, index) => (
                      <span key={index} data-token={types.join(" ")}>
                        {content}
                      </span>
                    ))}
                  </div>
                ))}
              </>
            )}
          </Highlight>
        )}
      </pre>
      <CopyButton text={code} />
    </div>
  );
}
