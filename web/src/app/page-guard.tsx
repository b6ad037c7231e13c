import { Component, type ReactNode } from "react";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";

interface State {
  readonly error?: Error;
}

/** Keeps the navigation when a page fails to load, as after an upgrade of the server, or to draw. */
export class PageGuard extends Component<{ readonly children: ReactNode }, State> {
  override state: State = {};

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <Page title="This page could not be shown">
        <Notice tone="bad" action={<Button onClick={() => location.reload()}>Reload</Button>}>
          {error.message}
        </Notice>
      </Page>
    );
  }
}
