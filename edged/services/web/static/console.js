// The frame of the console: signing in, the menu, and which page the address asks for.
import { api, get, PROMPT_MS } from "./api.js";
import { auditPage } from "./audit.js";
import { el, fill, icon, poll } from "./dom.js";
import { doorsPage } from "./doors.js";
import { healthPage } from "./health.js";
import { livePage } from "./live.js";
import { peoplePage } from "./people.js";
import { personPage } from "./person.js";
import { reviewPage } from "./review.js";
import { visitsPage } from "./visits.js";
import { ask, banner, button, edits, field, form, modal, note } from "./widgets.js";

const PAGES = {
  live: ["Live", livePage],
  people: ["People", peoplePage],
  doors: ["Doors", doorsPage],
  visits: ["Visits", visitsPage],
  review: ["Review", reviewPage],
  audit: ["Log", auditPage],
  health: ["Health", healthPage],
};
const RECEPTION = ["live", "visits", "health"];
const pages = () => Object.keys(PAGES).filter((name) => session.role === "administrator" || RECEPTION.includes(name));
const app = document.getElementById("app");
const brand = (text) => el(".brand", {}, el("img", { src: "/static/icon.svg", alt: "" }), el("div", {}, el("b", {}, "edged"), text && el("small", {}, text)));
const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
let [session, main, turn] = [null, null, 0];

function signInForm(then, beside) {
  const name = el("input", { autocomplete: "username", autocapitalize: "none", required: true });
  const password = el("input", { type: "password", autocomplete: "current-password", required: true });
  const submit = async () => {
    await api("POST", "/session", { body: { name: name.value, password: password.value } });
    await then();
  };
  return form([field("Name", name), field("Password", password)], "Sign in", submit, { beside });
}

function signIn(problem) {
  [session, edits.unsaved] = [null, null];
  closeDialogs();
  const help = note("No account, or a lost password? On the node, run ", el("code", {}, "edged web user NAME"));
  fill(app, el("main.sign-in", {}, el("section.card", {}, brand(), problem && banner(problem, "bad"), signInForm(start), help)));
  app.querySelector("input").focus();
}

// While a form is being filled in, the page is only covered, so that the same user can go on with it.
function signedOut() {
  if (!session || document.querySelector("dialog.locked")) return;
  if (!edits.unsaved?.() && !document.querySelector("dialog form")) return signIn("You have been signed out. Sign in again.");
  const resume = async () => {
    const now = await get("/session");
    if (now.name === session.name && now.role === session.role) return dialog.close("resumed");
    signIn();
    await start();
  };
  const dialog = modal("You have been signed out", note("Sign in again to go on. What you typed is still there, but is not saved yet."), signInForm(resume, button("Discard it", () => dialog.close())));
  dialog.classList.add("locked");
  dialog.addEventListener("close", () => dialog.returnValue !== "resumed" && session && signIn());
}

async function route() {
  if (!session) return;
  const [path, search] = location.hash.slice(2).split("?");
  const [wanted, id] = path.split("/");
  const name = pages().includes(wanted) ? wanted : "live";
  const page = name === "people" && /^\w+$/.test(id ?? "") ? personPage : PAGES[name][1];
  for (const link of app.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  document.title = `${PAGES[name][0]} · ${session.node}`;
  const mine = ++turn;
  const content = await page({ session, id, query: new URLSearchParams(search) }).catch((error) => banner(error.message, "bad"));
  if (mine === turn) fill(main, content);
}

async function start() {
  try {
    session = await get("/session");
  } catch (error) {
    return signIn(error.status !== 401 && error.message);
  }
  const links = pages().map((name) => el("a", { href: `#/${name}` }, icon(name), el("span", {}, PAGES[name][0])));
  const signOut = button("Sign out", () => api("DELETE", "/session").then(() => signIn()), "quiet");
  const [nav, health] = [el("nav", {}, links), links.at(-1)];
  main = el("main");
  fill(app, el(".shell", {}, el("aside", {}, brand(session.node), nav, el(".account", {}, el("span", {}, session.name), signOut)), main));
  const mark = (ok) => health.classList.toggle("alert", !ok);
  poll(nav, 10000, async () => mark((await get("/health", {}, PROMPT_MS)).ok), () => mark(false));
  await route();
}

addEventListener("hashchange", async ({ oldURL }) => {
  if (document.querySelector("dialog.locked")) return history.pushState(null, "", oldURL);
  closeDialogs();
  if (edits.unsaved?.()) {
    const wanted = location.href;
    history.replaceState(null, "", oldURL);
    if (!(await ask("Leave without saving?", el("p", {}, "What you changed on this page is not saved yet."), "Discard my changes", undefined, "danger"))) return;
    history.replaceState(null, "", wanted);
  }
  edits.unsaved = null;
  await route();
  scrollTo(0, 0);
});
addEventListener("beforeunload", (event) => edits.unsaved?.() && event.preventDefault());
addEventListener("redraw", route);
addEventListener("signed-out", signedOut);
start();
