import "./styles/tokens.css";
import "./styles/base.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { readCache } from "./api/cache.ts";
import { root } from "./api/client.ts";
import { App } from "./app/app.tsx";

// The server's base is relative, and would move with each page that the router opens.
document.querySelector("base")?.setAttribute("href", root.href);

createRoot(document.getElementById("app") ?? document.body).render(
  <StrictMode>
    <QueryClientProvider client={readCache}>
      {/* Without transitions the URL changes at once, so that a text box can keep its value there. */}
      <BrowserRouter basename={root.pathname} useTransitions={false}>
        <App />
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
