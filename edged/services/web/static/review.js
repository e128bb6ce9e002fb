// What a manager can teach the node: near misses, unknown visitors, and the corrections that were made.
import { api, get } from "./api.js";
import { correct, pictureOf, send, undo } from "./correct.js";
import { el, fill, poll } from "./dom.js";
import { photoOf } from "./people.js";
import { ask, avatar, badge, button, card, choice, empty, heading, note, plural, redraw, toast, when } from "./widgets.js";

const KEEP_H = [24, 72, 168, 720];
const NEWS_EVERY_MS = 5000;
const span = (hours) => (hours % 24 ? plural(hours, "hour") : plural(hours / 24, "day"));

// Some visits to choose among. `chosen()` gives those that are ticked.
function picker(visits, checked) {
  const boxes = visits.map(() => el("input", { type: "checkbox", checked }));
  const tile = (visit, at) =>
    el(
      "label.pick",
      {},
      visit.has_picture && el("img", { src: pictureOf(visit), alt: "The visitor", loading: "lazy" }),
      el("span", {}, boxes[at], el("small", {}, when(visit.started), el("br"), `Camera ${visit.camera}`)),
      visit.failed_liveness && badge("Not live", "warn"),
    );
  const tick = (on) => boxes.forEach((box) => (box.checked = on));
  return { node: el(".picks", {}, visits.map(tile)), tick, chosen: () => visits.filter((_, at) => boxes[at].checked) };
}

// Nothing is ticked at first: a stranger's picture that is confirmed gives them that person's doors.
function nearMisses({ near_misses: visits, photos }, session) {
  const people = new Map(visits.map(({ likely }) => [likely.id, likely]));
  const pickers = [...people.values()].map((person) => ({ person, ...picker(visits.filter(({ likely }) => likely.id === person.id), false) }));
  const answer = (body) => async () => {
    const ticked = pickers.filter(({ chosen }) => chosen().length);
    if (!ticked.length) throw new Error("Tick some visits first.");
    try {
      for (const { person, chosen } of ticked) await send(chosen(), body(person));
    } finally {
      redraw();
    }
  };
  const section = ({ person, node, tick }) => {
    const all = choice("All", el("input", { type: "checkbox", "aria-label": `All that are probably ${person.name}`, onchange: ({ target }) => tick(target.checked) }));
    const photo = !session.authority && el("a.button", { href: `#/people/${person.id}` }, "Add a new photo");
    const enrolled = avatar(photos[person.id] && photoOf(person, photos[person.id]), person.name);
    return el(".group", {}, el(".heading", {}, el("h3", {}, enrolled, el("span", {}, "Probably ", el("bdi", {}, person.name))), el(".actions", {}, all, photo)), node);
  };
  if (!visits.length) return card("Near misses", empty("No near misses. They appear here when someone enrolled was almost recognised."));
  const teaches = visits.some(pictureOf) && !session.authority;
  const effect = teaches ? "Tick the visits that really were that person. Their best pictures join the person's photos." : "Confirming puts a visit in that person's history. To have them recognised next time, add a new photo.";
  const actions = el(".actions.pinned", {}, button("Confirm", answer((person) => ({ person_id: person.id })), "primary"), button("Not them", answer(() => ({ dismiss: true }))));
  return card("Near misses", note(effect), pickers.map(section), actions);
}

function unknownGroup(visits, session) {
  const { node, chosen } = picker(visits, true);
  const name = async () => {
    if (!chosen().length) throw new Error("Tick some visits first.");
    if (await correct(chosen(), session)) redraw();
  };
  return el(".group", {}, el(".heading", {}, el("h3", {}, plural(visits.length, "visit")), button("Name this visitor", name)), node);
}

function keepSwitch(hours) {
  const save = async (keep_unknown_h) => {
    const put = () => api("PUT", "/review/pictures", { body: { keep_unknown_h } });
    const sooner = keep_unknown_h ? `Pictures older than ${span(keep_unknown_h)} are deleted now.` : "The pictures of unknown visitors are deleted now.";
    await (keep_unknown_h < hours ? ask("Delete pictures?", el("p", {}, sooner), "Delete", put, "danger") : put()).catch((error) => toast(error.message, true));
    redraw();
  };
  const on = el("input", { type: "checkbox", role: "switch", checked: hours > 0, onchange: () => save(on.checked ? 168 : 0) });
  const options = [...new Set([...KEEP_H, hours])].sort((a, b) => a - b).map((value) => el("option", { value, selected: value === hours }, `for ${span(value)}`));
  const length = hours > 0 && el("select", { "aria-label": "How long pictures are kept", onchange: () => save(Number(length.value)) }, options);
  return [
    el(".actions.switch", {}, choice("Keep unknown visitors' pictures", on), length),
    note("With this on, the node stores a picture of each visitor it cannot name for some days, so that you can name them later; they have not agreed to that, so put up a sign."),
  ];
}

function corrections(latest) {
  const row = ({ id, time, answer, person, visits, photos }) => {
    const what = { person: person?.name, stranger: "A stranger", dismissed: "Not the likely person" }[answer];
    const extent = el("small", {}, plural(visits, "visit"), photos > 0 && `, ${plural(photos, "photo")} added`, " · ", when(time));
    return el("li", {}, el(".about", {}, el("b", {}, what), extent), button("Undo", () => undo(id, person).then(redraw)));
  };
  return latest.length > 0 && card("Latest corrections", el("ul.rows", {}, latest.map(row)));
}

// The page changes by itself only while it offers nothing to press, so that no tick is lost and no button moves from under a finger.
function news(shown) {
  const ids = ({ near_misses, groups, corrections }) => [near_misses, ...groups, corrections].map((list) => list.map(({ id }) => id).join()).join(";");
  const bare = !shown.near_misses.length && !shown.groups.length && !shown.corrections.length;
  const node = el("span");
  poll(node, NEWS_EVERY_MS, async () => {
    if (node.firstChild || ids(await get("/review")) === ids(shown) || !node.isConnected) return;
    if (bare && !document.querySelector("dialog[open]")) redraw();
    else fill(node, button("Show what is new", redraw, "primary"));
  });
  return node;
}

export async function reviewPage({ session }) {
  const review = await get("/review");
  const groups = review.groups.map((visits) => unknownGroup(visits, session));
  const none = review.keep_unknown_h > 0 && !groups.length && empty("No unknown visitor has come lately.");
  return [heading("Review", news(review)), nearMisses(review, session), card("Unknown visitors", keepSwitch(review.keep_unknown_h), none, groups), corrections(review.corrections)];
}
