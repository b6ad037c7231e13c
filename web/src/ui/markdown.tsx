import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Code } from "./code.tsx";
import styles from "./markdown.module.css";

const heading: Components["h1"] = ({ children }) => <p className={styles.heading}>{children}</p>;

const SAFE: Components = {
  // Text from the store or a model must not make the browser fetch anything, nor pass for a part of the page.
  img: ({ alt }) => alt,
  a: ({ href = "", children }) =>
    /^https?:\/\//i.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
  h1: heading,
  h2: heading,
  h3: heading,
  h4: heading,
  h5: heading,
  h6: heading,
  pre({ node }) {
    const code = node?.children[0];
    if (code?.type !== "element") return null;
    const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
    return <Code language={/language-(\w+)/.exec(String(code.properties.className))?.[1] ?? "text"}>{text}</Code>;
  },
  table: ({ children }) => (
    <div className={styles.table} tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

interface MarkdownProps {
  readonly children: string;
  readonly components?: Components;
}

/** HTML in it is shown as the text that it is. */
export function Markdown({ children, components }: MarkdownProps): ReactNode {
  return (
    <div className={styles.markdown}>
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={{ ...SAFE, ...components }}>
        {children}
      </ReactMarkdown>
    </div>
  );
}
