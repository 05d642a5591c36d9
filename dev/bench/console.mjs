// How long the page takes to open with a short log and with a long one. PARLEY names the program.

import { launch, World } from "../../servers/tests/console/world.mjs";

const ROWS = [100, 100_000];
const ROUNDS = 15;

/** What to open, and the element that shows that it has. */
const CASES = {
  Inbox: ["#inbox", ".centre h2"],
  Agents: ["#agents", "[role=meter]"],
  "Activity, first page": ["#activity", "[aria-label=Log] li"],
  "Activity, with the chart": ["#activity", ".chart"],
};

/** Milliseconds from the start of the navigation, by the page's own clock. */
async function open({ world, page }, [tab, selector]) {
  await page.goto("about:blank");
  await page.goto(`${world.url}/${tab}`, { waitUntil: "commit" });
  const shown = (selector) => document.querySelector(selector) && performance.now();
  return (await page.waitForFunction(shown, selector, { polling: 2 })).jsonValue();
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

function print(name, [short, long]) {
  console.log(`| ${name} | ${short.toFixed(0)} | ${long.toFixed(0)} | ${(long / short).toFixed(2)} |`);
}

const [browser, people] = [await launch(), []];
try {
  const first = [];
  for (const rows of ROWS) {
    const person = { world: await World.create(browser) };
    people.push(person);
    person.page = (await person.world.pair("Phone")).page;
    person.world.lengthenLog(rows);
    first.push(await open(person, CASES["Activity, with the chart"]));
    await person.page.goto("about:blank");
  }
  console.log(
    `| Until it shows | ${ROWS.map((rows) => `${rows.toLocaleString("en")} rows, ms`).join(" | ")} | Ratio |`,
  );
  for (const [name, what] of Object.entries(CASES)) {
    const times = people.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, person] of people.entries()) times[index].push(await open(person, what));
    }
    print(name, times.map(median));
  }
  print("The chart, the first time", first);
} finally {
  for (const { world } of people) await world.close();
  await browser.close();
}
