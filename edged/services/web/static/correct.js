// Saying who some visits really were, and undoing that.
import { api, get } from "./api.js";
import { el, fill } from "./dom.js";
import { insist } from "./enrol.js";
import { ask, banner, choice, field, note, plural, toast } from "./widgets.js";

export const pictureOf = (visit) => visit.has_picture && `/api/visits/${visit.id}/picture`;
export const notLive = (visit) => visit.failed_liveness && banner("At the door this visitor looked like a photo or a screen.");
export const personOption = (person) => el("option", { value: person.id }, person.external_id ? `${person.name} (${person.external_id})` : person.name);

const NOT_THEM = "The mistake goes in the log and the picture is dropped. Check that the named person's photos all show them.";
const TAKEN_BACK = "The picture is dropped, and erased from the photos of the person who was named. If it added them and they have not been edited, they are removed.";

// A wrong name may come from a photo that an earlier correction added.
async function offerToDelete(causes) {
  const photos = causes.map(({ person_id, photo }) => el("img", { src: `/api/people/${person_id}/photos/${photo}`, alt: "A photo from an earlier correction" }));
  const text = el("p", {}, "An earlier correction added what you see below to the photos of the person who was named. If it is not them, the wrong name will come back until it is deleted.");
  const erase = () => api("POST", "/corrections", { body: { visits: causes.map((cause) => cause.visit), dismiss: true } });
  await ask("Was an earlier correction wrong too?", [text, el(".photos", {}, photos)], `Delete ${plural(causes.length, "photo")}`, erase, "danger");
}

// Resolves to the node's answer, or to false if the user gave way to one of its doubts.
export async function send(visits, answer) {
  const was = Object.fromEntries(visits.map((visit) => [visit.id, visit.correction]));
  const done = await insist((more) => api("POST", "/corrections", { body: { visits: visits.map((visit) => visit.id), was, ...answer, ...more } }));
  if (done) toast(`${plural(visits.length, "visit")} corrected${done.photos ? `, ${plural(done.photos, "photo")} added` : ""}`);
  if (done?.causes?.length) await offerToDelete(done.causes);
  return done;
}

// Resolves to false if the user thought better of it. Undoing a naming may remove a person, which nothing undoes.
export async function undo(correction, person) {
  const erase = () => api("DELETE", `/corrections/${correction}`).then(() => toast("Undone"));
  if (!person) return erase();
  const text = `Every visit of this correction loses the name, and the photos that it added are erased. If it enrolled ${person.name} and they have not been edited since, they are removed, and their later visits become unknown ones.`;
  return ask("Undo this correction?", el("p", {}, text), "Undo it", erase, "danger");
}

export async function correct(visits, session) {
  const [first] = visits;
  const enrolling = visits.some((visit) => visit.has_picture) && !session.authority;
  const people = (await get("/people")).filter((person) => !person.withdrawn);
  const who = el("select", { required: true }, el("option", { value: "" }, "Choose…"), people.map(personOption));
  who.value = first.likely?.id ?? "";
  const [name, consent] = [el("input", { required: true, maxlength: 200 }), el("input", { maxlength: 200 })];
  const effect = !enrolling ? "Only the history changes: no photo is added." : visits.length > 1 ? "The best pictures join their photos." : "The picture joins their photos.";
  const ways = [
    people.length && ["Someone enrolled", field("Who", who, effect), () => ({ person_id: who.value })],
    enrolling && ["Someone new", [field("Name", name), field("Consent", consent, "Enrol only people who have agreed.")], () => ({ name: name.value, consent: consent.value || null })],
    first.person && ["A stranger", note(first.enrolled ? TAKEN_BACK : NOT_THEM), () => ({})],
  ].filter(Boolean);
  if (!ways.length) throw new Error("Nobody is enrolled yet, and no picture of this visitor is kept.");
  let way = ways[0];
  const fields = el(".stack", {}, way[1]);
  const radio = (one) => choice(one[0], el("input", { type: "radio", name: "way", checked: one === way, onchange: () => fill(fields, (way = one)[1]) }));
  const pictures = visits.filter(pictureOf).slice(0, 5).map((visit) => el("img", { src: pictureOf(visit), alt: "The visitor" }));
  const title = visits.length > 1 ? `Who made these ${visits.length} visits?` : "Who was this?";
  const shown = [pictures.length > 0 && el(".photos", {}, pictures), visits.length === 1 && notLive(first), el(".chips", {}, ways.map(radio)), fields];
  return ask(title, shown, "Save", () => send(visits, way[2]()));
}
