// The live view, and recent visits with why each was decided.
import { api, get } from "./api.js";
import { el, fill } from "./dom.js";
import { insist } from "./enrol.js";
import { ask, avatar, badge, banner, button, card, choice, empty, explain, field, heading, keepFresh, liveView, modal, note, plural, table, toast, when } from "./widgets.js";

const number = (score) => score?.toFixed(1) ?? "–";
const pictureOf = (visit) => visit.has_picture && `/api/visits/${visit.id}/picture`;

const NO_NAME = { "below the threshold": "Not like anyone enrolled", "nobody to compare with": "Nobody was enrolled", "too small": "Too far from the camera" };

const NOT_THEM = "The mistake goes in the log and the picture is dropped. Check that the named person's photos all show them.";
const TAKEN_BACK = "The picture is dropped, and erased from the photos of the person who was named. If it added them and they have not been edited, they are removed.";
const notLive = (visit) => visit.failed_liveness && banner("At the door this visitor looked like a photo or a screen.");

function why(visit) {
  if (visit.corrected) return "Corrected by hand";
  if (visit.person) return "Recognised";
  return NO_NAME[visit.reason] ?? `No name: ${visit.reason}`;
}

// A door asks for more than a camera does, so it may deny someone whom the camera has named.
const doorsWhy = (door, visit) => (door.reason === "unknown" && visit.person ? "Not alike enough to open a door" : explain(door.reason));
const against = ({ score, threshold }, what) => score != null && threshold != null && el("small", {}, ` Score ${number(score)}; ${what} needs ${number(threshold)}.`);

async function correct(visit, session) {
  const enrolling = visit.has_picture && !session.authority;
  const people = enrolling ? (await get("/people")).filter((person) => !person.withdrawn) : [];
  const label = (person) => (person.external_id ? `${person.name} (${person.external_id})` : person.name);
  const who = el("select", { required: true }, el("option", { value: "" }, "Choose…"), people.map((p) => el("option", { value: p.id }, label(p))));
  const [name, consent] = [el("input", { required: true, maxlength: 200 }), el("input", { maxlength: 200 })];
  const ways = [
    enrolling && people.length && ["Someone enrolled", field("Who", who, "The picture joins their photos."), () => ({ person_id: who.value })],
    enrolling && ["Someone new", [field("Name", name), field("Consent", consent, "Enrol only people who have agreed.")], () => ({ name: name.value, consent: consent.value || null })],
    visit.person && ["A stranger", note(visit.enrolled ? TAKEN_BACK : NOT_THEM), () => ({})],
  ].filter(Boolean);
  let way = ways[0];
  const fields = el(".stack", {}, way[1]);
  const radio = (one) => choice(one[0], el("input", { type: "radio", name: "way", checked: one === way, onchange: () => fill(fields, (way = one)[1]) }));
  const send = async () => {
    if (await insist((more) => api("POST", `/visits/${visit.id}/correction`, { body: { ...way[2](), ...more } }))) toast("Corrected");
  };
  const picture = visit.has_picture && el("img.portrait", { src: pictureOf(visit), alt: "The visitor" });
  await ask("Who was this?", [picture, notLive(visit), el(".chips", {}, ways.map(radio)), fields], "Save", send);
}

function details(visit, session) {
  const link = (person) => el("a", { href: `#/people/${person.id}` }, person.name);
  const fix = () => {
    dialog.close();
    return correct(visit, session);
  };
  const fixable = visit.person || (visit.has_picture && !session.authority);
  const matchers = Object.entries(visit.scores).map(([name, score]) => `${name} ${number(score)}`).join(", ");
  const dialog = modal(
    visit.person?.name ?? "Unknown visitor",
    visit.has_picture && el("img.portrait", { src: pictureOf(visit), alt: "The visitor" }),
    el("p", {}, when(visit.time), ` at ${visit.camera}, ${plural(visit.looks, "look")}. ${why(visit)}.`, against(visit, "a name")),
    notLive(visit),
    visit.doors.map((door) => el("p", {}, doorBadge(door), ` Door ${door.door}: ${doorsWhy(door, visit)}.`, against(door, "the door"))),
    visit.candidates.length > 0 && table(["Most alike", "Score"], visit.candidates.map((person) => [link(person), number(person.score)])),
    visit.candidates.length > 0 && note(`Each point of score makes a chance likeness ten times rarer. By matcher: ${matchers}.`),
    !fixable && !session.keeps_unknown && note("Pictures of unknown visitors are not kept, so they cannot be named afterwards."),
    el(".actions", {}, fixable && button(visit.person ? "This is wrong" : "Name this visitor", fix), button("Close", () => dialog.close())),
  );
}

const doorBadge = (door) => (door.event_type === "granted" ? badge("Let in", "good") : badge("Denied", "bad"));

function visitList(session, count) {
  const row = (visit) => {
    const door = visit.doors.at(-1);
    const reason = !visit.corrected && door?.event_type === "denied" && (door.reason !== "unknown" || visit.person) ? doorsWhy(door, visit) : why(visit);
    const about = el(".about", {}, el("b", {}, visit.person?.name ?? "Unknown"), el("small", {}, reason));
    const side = el(".side", {}, door && doorBadge(door), el("small", {}, when(visit.time)));
    return el("li", {}, el("button.row", { onclick: () => details(visit, session) }, avatar(pictureOf(visit), visit.person?.name), about, side));
  };
  const draw = (visits) => (visits.length ? el("ul.rows", {}, visits.map(row)) : empty("Nobody has come by since the node started."));
  return keepFresh(el("div"), "/visits", { limit: count }, draw);
}

export async function livePage({ session }) {
  const cameras = session.cameras.map((camera) => card(`Camera ${camera}`, liveView(camera)));
  const none = card(null, empty("This node has no cameras. They are added in its config file."));
  return [heading("Live"), el(".columns.wide", {}, el(".cameras", {}, cameras.length ? cameras : none), card("Latest visits", visitList(session, 6)))];
}

export async function visitsPage({ session }) {
  return [heading("Recent visits"), card(null, visitList(session, 200), note("Choose a visit to see why it was decided, or to correct it."))];
}
