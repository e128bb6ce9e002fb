// The audit log.
import { get } from "./api.js";
import { startOf } from "./details.js";
import { el, fill } from "./dom.js";
import { badge, banner, button, card, empty, explain, field, heading, table, toast, when } from "./widgets.js";

const PAGE = 100;
const KINDS = { granted: ["Let in", "good"], denied: ["Denied", "bad"], unconfirmed: ["May have opened", "plain"], admin: ["Change", "plain"] };
const SIGN_INS = { "signed in": ["Sign-in", "plain"], "sign-in refused": ["Sign-in", "bad"] };
const ACTORS = { fleet: "by the main node", expiry: "automatically, after their last day" };

const who = (actor) => ACTORS[actor] ?? `by ${actor.replace(/^web:/, "").replace(/^api:/, "the program ").replace(/^cli:(.*)/, "$1 at the command line")}`;
const label = (name, number) => (number ? `${name} (${number})` : name);

function decided({ what, actor, detail }) {
  if (actor) return what === "allowed" ? "Opened on request" : `Not opened on request: ${explain(what)}`;
  return explain(what) + (detail ? `, by ${detail}` : "");
}

function cells(entry, session) {
  const what = entry.kind === "admin" ? entry.text : decided(entry);
  const place = [entry.door && `Door ${entry.door}`, entry.node !== session.node && `on ${entry.node}`].filter(Boolean).join(" ");
  const where = [place, entry.actor && who(entry.actor)].filter(Boolean).join(", ");
  const person = entry.person && [el("b", {}, el("bdi", {}, entry.person)), entry.external_id && [" ", el("small.number", {}, `(${entry.external_id})`)]];
  return [when(entry.time), badge(...(SIGN_INS[entry.what] ?? KINDS[entry.kind])), person, what, el("small", {}, where)];
}

export async function auditPage({ session, query }) {
  const [people, doors] = await Promise.all([get("/people"), get("/audit/doors")]);
  const [list, footer, download] = [el(".log"), el(".footer"), el("a.button", { download: true })];
  let [entries, turn] = [[], 0];

  const filters = () => {
    const all = { kind: kind.value, person_id: person.value, ...doors[door.value], since: from.value && startOf(from.value), until: to.value && startOf(to.value, 1) };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  };
  const load = async (before) => {
    const [mine, wanted] = [++turn, filters()];
    const filtered = Object.keys(wanted).length > 0;
    download.href = `/api/audit.csv?${new URLSearchParams({ ...wanted, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone })}`;
    download.textContent = filtered ? "Export these (CSV)" : "Export all (CSV)";
    const page = await get("/audit", { ...wanted, before, limit: PAGE });
    if (mine !== turn) return;
    entries = before ? [...entries, ...page] : page;
    const rows = entries.map((entry) => cells(entry, session));
    fill(list, rows.length ? table(["Time", "Kind", "Person", "What", "Where, or by whom"], rows) : empty(filtered ? "Nothing matches." : "Nothing yet."));
    fill(footer, page.length === PAGE && button("Show older", () => load(entries.at(-1).id)));
  };

  // While a year is being typed, it passes through 0002, 0020 and 0202.
  const onchange = () => from.validity.valid && to.validity.valid && load().catch((error) => toast(error.message, true));
  const select = (all, options, chosen) => el("select", { onchange }, [["", all], ...options].map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
  const asked = query.get("person_id");
  const removed = asked && !people.some(({ id }) => id === asked) ? [[asked, "(removed)"]] : [];
  const kind = select("Everything", Object.entries(KINDS).map(([value, [text]]) => [value, text]));
  const person = select("Everyone", [...removed, ...people.map((one) => [one.id, label(one.name, one.external_id)])], asked);
  const door = select("Every door", doors.map((one, at) => [at, one.node === session.node ? one.door : `${one.door} on ${one.node}`]));
  const [from, to] = [0, 1].map(() => el("input", { type: "date", min: "1971-01-01", max: "9998-12-30", onchange }));
  await load();
  return [
    heading("Audit log", download),
    session.authority && banner(`This is this node's own log. The log on ${session.authority} shows every door.`, "plain"),
    el(".search", {}, field("Kind", kind), field("Person", person), doors.length > 0 && field("Door", door), field("From", from), field("To", to)),
    card(null, list),
    footer,
  ];
}
