// The audit log.
import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { badge, banner, button, card, empty, explain, heading, sentence, table, toast, when } from "./widgets.js";

const PAGE = 100;
const KINDS = { granted: ["Let in", "good"], denied: ["Denied", "bad"], unconfirmed: ["May have opened", "plain"], admin: ["Change", "plain"] };

const who = (actor) => `by ${actor.replace(/^fleet$/, "the main node").replace(/^web:/, "").replace(/^api:/, "the program ").replace(/^cli:(.*)/, "$1 at the command line")}`;

function cells(entry) {
  const what = entry.kind === "admin" ? sentence(entry.what) + (entry.detail ? `: ${entry.detail}` : "") : explain(entry.what);
  const where = [entry.door && `Door ${entry.door}`, entry.actor && who(entry.actor)].filter(Boolean).join(", ");
  return [when(entry.time), badge(...KINDS[entry.kind]), entry.person && el("b", {}, entry.person), what, el("small", {}, where)];
}

export async function auditPage({ query }) {
  const [list, footer, person_id] = [el(".log"), el(".footer"), query.get("person_id")];
  const download = el("a.button", { download: true });
  let entries = [];
  const load = async (before) => {
    const page = await get("/audit", { kind: kind.value, person_id, before, limit: PAGE });
    const filters = Object.entries({ kind: kind.value, person_id }).filter(([, value]) => value);
    download.href = `/api/audit.csv?${new URLSearchParams(filters)}`;
    download.textContent = filters.length ? "Export these (CSV)" : "Export all (CSV)";
    entries = before ? [...entries, ...page] : page;
    fill(list, entries.length ? table(["Time", "Kind", "Person", "What", "Where, or by whom"], entries.map(cells)) : empty("Nothing yet."));
    fill(footer, page.length === PAGE && button("Show older", () => load(entries.at(-1).id)));
  };
  const options = Object.entries(KINDS).map(([value, [label]]) => el("option", { value }, label));
  const onchange = () => load().catch((error) => toast(error.message, true));
  const kind = el("select", { "aria-label": "Kind", onchange }, el("option", { value: "" }, "Everything"), options);
  await load();
  return [
    heading("Audit log", kind, download),
    person_id && banner(["Showing one person. ", el("a", { href: "#/audit" }, "Show everyone")], "plain"),
    card(null, list),
    footer,
  ];
}
