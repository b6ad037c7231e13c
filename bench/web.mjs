import { join } from "node:path";
import { chromium } from "playwright-core";
import { findChromium } from "../scripts/chromium.mjs";
import { fillCatalog } from "./catalog.mjs";
import { printRow, race } from "./measure.mjs";
import { startServer } from "./server.mjs";

const SMALL = 100;
const ROUNDS = 9;

const nextFrame = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** Looks at every frame. A locator's own wait backs off to half a second, which would be what was measured. */
const untilShown = (page, selector) => page.waitForFunction((wanted) => document.querySelector(wanted), selector);

/** What a person does, by the name of its row. Each ends when the screen shows the outcome. */
function actionsOn(page, url) {
  const openList = async () => {
    await page.goto(`${url}/features`);
    await untilShown(page, "table a");
  };
  const searchBox = page.getByRole("combobox", { name: "Search the store" });
  let days = 0;
  return {
    "open the home page": async () => {
      await page.goto(url);
      await untilShown(page, '[aria-label="Needs attention"] li');
    },
    "search, from a key to its hits": {
      before: () => searchBox.fill(""),
      run: async () => {
        await searchBox.fill(`refund amount ${++days}`);
        await untilShown(page, '[role="search"][aria-busy="false"] [role="option"]');
      },
    },
    "open the list of features": openList,
    "scroll it by a screen": async () => {
      await page.evaluate(() => document.querySelector("table").parentElement.scrollBy(0, 300));
      await nextFrame(page);
    },
    "filter it, for one key": {
      before: () =>
        page
          .getByLabel("Filter by name or description")
          .fill("")
          .then(() => nextFrame(page)),
      run: () => page.keyboard.press("v").then(() => nextFrame(page)),
    },
  };
}

async function timesWith(features, { openStore, folder, cli, browser }) {
  const path = join(folder, `web-${features}.duckdb`);
  const store = await openStore({ path, create: true });
  await fillCatalog(store, folder, features);
  await store.index.update();
  await store.close();
  const { url, stop } = await startServer([cli, "serve", "--store", path, "--port", "0", "--json"]);
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    const times = {};
    for (const [name, action] of Object.entries(actionsOn(page, url))) {
      Object.assign(times, await race(ROUNDS, { [name]: action }));
    }
    return times;
  } finally {
    stop();
  }
}

export async function browsing({ features, ...parts }) {
  const executablePath = findChromium();
  if (executablePath === "") return console.error("The web app's rows are left out: Chromium is not installed.");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    const small = await timesWith(SMALL, { ...parts, browser });
    const large = await timesWith(features, { ...parts, browser });
    for (const [action, time] of Object.entries(large)) {
      printRow(
        `web app, ${features.toLocaleString("en-US")} features: ${action}`,
        time,
        small[action],
        `${SMALL} features`,
      );
    }
  } finally {
    await browser.close();
  }
}
