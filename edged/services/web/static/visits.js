// The history: who came, and why each visit went as it did.
import { get } from "./api.js";
import { correct, notLive, personOption, pictureOf, undo } from "./correct.js";
import { el, fill } from "./dom.js";
import { avatar, badge, banner, button, card, choice, empty, field, heading, keepFresh, modal, note, plural, redraw, table, when } from "./widgets.js";

const PAGE = 50;
const number = (score) => score?.toFixed(1).replace("-0.0", "0.0") ?? "–";
const title = (visit) => visit.person?.name ?? (visit.likely ? `Probably ${visit.likely.name}` : "Unknown");
const doorBadge = (door) => (door.event_type === "granted" ? badge("Let in", "good") : badge("Denied", "bad"));
const against = ({ score, threshold }, what) => score != null && threshold != null && ` Score ${number(score)}; ${what} needs ${number(threshold)}.`;

function details(visit, session) {
  const manages = session.role === "administrator";
  const link = (person) => (manages ? el("a", { href: `#/people/${person.id}` }, person.name) : person.name);
  const closing = (action) => async () => {
    dialog.close();
    if ((await action()) !== false) redraw();
  };
  const seconds = Math.max(1, Math.round((new Date(visit.ended) - new Date(visit.started)) / 1000));
  const scores = [against(visit, "a name"), visit.doors.map((door) => against(door, `door ${door.door}`)).at(-1), " Each point makes a chance likeness ten times rarer."];
  const edits = manages && [
    button(visit.person ? "This is wrong" : "Name this visitor", closing(() => correct([visit], session))),
    visit.corrected && button("Undo the correction", closing(() => undo(visit.correction, visit.person))),
    !visit.person && visit.likely && !session.authority && el("a.button", { href: `#/people/${visit.likely.id}` }, "Add a new photo"),
  ];
  const dialog = modal(
    title(visit),
    visit.has_picture && el("img.portrait", { src: pictureOf(visit), alt: "The visitor" }),
    note(when(visit.started), visit.open ? ", still in view" : `, for ${plural(seconds, "second")}`),
    el("p", {}, `${visit.why} ${visit.advice}`),
    notLive(visit),
    manages && !visit.person && !visit.has_picture && note("No picture of this visit is kept. Only clear faces are, and only while the switch in ", el("a", { href: "#/review" }, "Review"), " is on."),
    visit.candidates.length > 0 && [table(["Most alike", "Score"], visit.candidates.map((person) => [link(person), number(person.score)])), note(scores)],
    el(".actions", {}, edits, button("Close", () => dialog.close())),
  );
}

function rows(visits, session) {
  const row = (visit) => {
    const door = visit.doors.at(-1);
    const about = el(".about", {}, el("b", {}, title(visit)), el("small", {}, visit.why));
    const side = el(".side", {}, door && doorBadge(door), el("small", {}, when(visit.started)));
    return el("li", {}, el("button.row", { onclick: () => details(visit, session) }, avatar(pictureOf(visit), visit.person?.name), about, side));
  };
  return el("ul.rows", {}, visits.map(row));
}

export const latestVisits = (session) =>
  keepFresh(el("div"), "/visits", { limit: 6, distant: false }, (visits) => (visits.length ? rows(visits, session) : empty("Nobody has come by yet.")));

export const lastSeen = ({ last_seen }) => (last_seen ? ["Last seen ", when(last_seen)] : "Not recognised yet");

export function attendanceCard(person) {
  if (!person.attendance) return null;
  const { visits, near_misses } = person.attendance;
  const links = [el("a.button", { href: `#/visits?who=${person.id}` }, "Their visits"), near_misses > 0 && el("a.button", { href: "#/review" }, "Review near misses")];
  const counts = note(`In the last 30 days: ${plural(visits, "visit")}, ${plural(near_misses, "near miss", "near misses")}.`);
  return card("Visits", el("p", {}, lastSeen(person.attendance)), counts, el(".actions", {}, links));
}

// The filters live in the address, so that a reload and Back keep them.
function filters(query, session, people) {
  const onchange = ({ target }) => {
    const value = target.type === "checkbox" ? target.checked && "yes" : target.value;
    if (value) query.set(target.name, value);
    else query.delete(target.name);
    history.replaceState(null, "", `#/visits?${query}`);
  };
  const input = (tag, name, attributes, ...options) => Object.assign(el(tag, { name, ...attributes }, options), { value: query.get(name) ?? "" });
  const option = (value, label) => el("option", { value }, label);
  return el(
    ".search",
    { onchange },
    field("From", input("input", "from", { type: "date" })),
    field("To", input("input", "to", { type: "date" })),
    field("Person", input("select", "who", {}, option("", "Everyone"), option("unknown", "Unknown visitors"), people.map(personOption))),
    session.cameras.length > 1 && field("Camera", input("select", "camera", {}, option("", "All cameras"), session.cameras.map((name) => option(name, name)))),
    choice("Also people far away", el("input", { type: "checkbox", name: "far", checked: query.has("far") })),
  );
}

// Days are the browser's, as are the times that the list shows.
function wanted(query) {
  const who = query.get("who");
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const all = { since: query.get("from"), until: query.get("to"), timezone, camera: query.get("camera"), distant: query.has("far"), ...(who === "unknown" ? { unknown: true } : { person_id: who }) };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value != null));
}

export async function visitsPage({ session, query }) {
  const [list, download] = [el("div"), el("a.button", { download: true }, "Export (CSV)")];
  const show = () => {
    const search = wanted(query);
    const [newest, footer] = [el("div"), el(".footer")];
    let visits;
    const more = (page) => fill(footer, page.length === PAGE && button("Show older", older));
    // Once older visits are shown the list holds still, so that nothing moves while it is read.
    const older = async () => {
      const page = await get("/visits", { ...search, limit: PAGE, before: visits.at(-1).id });
      visits = [...visits, ...page];
      fill(list, rows(visits, session), more(page));
    };
    const draw = (page) => {
      more((visits = page));
      return page.length ? rows(page, session) : empty(query.size ? "No visit matches." : "Nobody has come by yet.");
    };
    download.href = `/api/visits.csv?${new URLSearchParams(search)}`;
    fill(list, keepFresh(newest, "/visits", { ...search, limit: PAGE }, draw), footer);
  };
  const bar = filters(query, session, await get("/people"));
  bar.addEventListener("change", show);
  show();
  const kept = session.history_days ? note(`Choose a visit to see more, or to correct it. Visits are kept for ${plural(session.history_days, "day")}.`) : banner("The history is turned off in this node's config file.");
  return [heading("Visits", download), bar, card(null, list), kept];
}
