// One person: photos, details, and what the doors would answer.
import { api, get } from "./api.js";
import { dayOf, detailsFields, store } from "./details.js";
import { el } from "./dom.js";
import { guidedCapture, uploader } from "./enrol.js";
import { flags, followerBanner, lastSearch, photoOf } from "./people.js";
import { attendanceCard } from "./visits.js";
import { ask, badge, banner, button, card, edits, explain, field, form, heading, note, redraw, toast } from "./widgets.js";

async function change(person, body, message) {
  await api("PATCH", `/people/${person.id}`, { body });
  toast(message);
  redraw();
}

function photosCard(person, session) {
  const erase = async (key) => {
    const send = () => api("DELETE", `/people/${person.id}/photos/${key}`);
    if (await ask("Delete this photo?", el("img.portrait", { src: photoOf(person, key), alt: "" }), "Delete", send, "danger")) redraw();
  };
  const defect = (key) => key in person.photo_defects && badge(person.photo_defects[key], "warn");
  const figure = (key) =>
    el("figure", {}, el("img", { src: photoOf(person, key), alt: "Enrolled photo", loading: "lazy" }), defect(key), !session.authority && button("Delete", () => erase(key), "quiet"));
  const learned = ({ key, camera, time }) =>
    el("figure", { title: `From the camera ${camera}, ${dayOf(new Date(time))}` }, el("img", { src: photoOf(person, key), alt: "Learned photo", loading: "lazy" }), badge("Learned", "plain"), button("Delete", () => erase(key), "quiet"));
  const capture = session.cameras.length > 0 && button("Use a camera", () => guidedCapture(person, session));
  return card(
    "Photos",
    person.photos ? el(".photos", {}, person.photo_keys.map(figure), person.learned.map(learned)) : banner("Add a photo, or this person cannot be recognised."),
    person.learned.length > 0 && note("This node took the learned photos itself, when it was sure who it saw. They stay on this node."),
    !session.authority && !person.withdrawn && [note("A few photos from the door's own camera work best."), el(".actions", {}, uploader(person, session), capture)],
  );
}

function accessCard(person, session) {
  const setPin = () => {
    const pin = el("input", { type: "password", inputmode: "numeric", pattern: "[0-9]{4,12}", autocomplete: "new-password", required: true });
    const hint = "4 to 12 digits. Only doors that are set up for PINs ask for it.";
    return ask("Set a PIN", field("New PIN", pin, hint), "Save PIN", () => change(person, { pin: pin.value }, "PIN saved"));
  };
  const answer = (name, reason) => {
    if (reason !== "allowed") return ["Would be denied", "bad", person.withdrawn ? "Consent is withdrawn" : explain(reason)];
    const hasKeypad = person.keypads.includes(name);
    const problem = hasKeypad && person.has_pin && (person.locked_out ? explain("locked out") : (person.keypad_problem ?? (!person.keypad_number && "The keypad needs a staff number with digits")));
    if (problem) return person.photos ? ["By face only", "warn", problem] : ["Would be denied", "bad", problem];
    const number = hasKeypad && person.keypad_number;
    if (person.photos) return ["May enter now", "good", number && `At the keypad their number is ${number}`];
    return number ? ["By keypad only", "warn", `They have no photo, so they type ${number} and their PIN`] : ["Needs a photo", "warn", "Allowed, but the door cannot recognise them yet"];
  };
  const door = ([name, reason]) => {
    const [text, tone, why] = answer(name, reason);
    return el("li", {}, el(".about", {}, el("b", {}, `Door ${name}`), why && el("small", {}, why)), badge(text, tone));
  };
  const unlock = person.locked_out && button("End lock-out", () => api("DELETE", `/people/${person.id}/lockout`).then(redraw), "primary");
  const changes = !session.authority && [
    !person.withdrawn && button(person.enabled ? "Pause access" : "Resume access", () => change(person, { enabled: !person.enabled }, person.enabled ? "Access paused" : "Access resumed")),
    button(person.has_pin ? "Change PIN" : "Set a PIN", setPin),
    person.has_pin && button("Remove PIN", () => change(person, { pin: null }, "PIN removed")),
  ];
  return card("Doors", session.doors.length ? el("ul.rows", {}, Object.entries(person.doors).map(door)) : note("This node has no doors."), el(".actions", {}, unlock, changes));
}

function consentCard(person, session) {
  const withdraw = () => {
    const text = el("p", {}, "No camera will name ", el("b", {}, person.name), " and no door will let them in. Their photos stay until you remove the person.");
    const consent = [...[`Withdrawn ${dayOf(new Date())}`, person.consent].filter(Boolean).join("; before: ")].slice(0, 200).join("");
    return ask("Withdraw consent?", text, "Withdraw", () => change(person, { consent }, "Consent withdrawn"), "danger");
  };
  const renew = () => {
    const how = el("input", { required: true, maxlength: 195, autocomplete: "off" });
    const save = async () => {
      const now = await api("PATCH", `/people/${person.id}`, { body: { consent: `Yes: ${how.value}`, enabled: true } });
      if (now.withdrawn) throw new Error("This reads as a refusal. Say only how and when they agreed.");
      toast("Consent recorded");
    };
    return ask("Record new consent", field("How and when they agreed", how, "They will be recognised, and their access resumes."), "Record", save).then(redraw);
  };
  const state = person.withdrawn ? banner("They have withdrawn consent: no camera names them and no door lets them in.", "bad") : note("Pausing closes the doors. Withdrawing consent also stops cameras from naming them.");
  const action = person.withdrawn ? button("Record new consent", renew) : button("Withdraw consent", withdraw, "caution");
  return (person.withdrawn || !session.authority) && card("Recognition", state, !session.authority && el(".actions", {}, action));
}

function remove(person) {
  const text = el("p", {}, "This erases ", el("b", {}, person.name), " with their photos and visits, for good. The log keeps its entries, without the name.");
  const erase = async () => {
    await api("DELETE", `/people/${person.id}`);
    edits.unsaved = null;
    toast("Removed");
    location.hash = "#/people";
  };
  return ask("Remove this person?", text, "Remove for good", erase, "danger");
}

// The page is drawn again after each change, but its form lives on until it is saved or the page is left.
let draft = null;

function detailsForm(person, groups, session) {
  const { fields, update, changes, overtaken, unsaved } = detailsFields(person, groups);
  const save = async () => {
    try {
      await store("PATCH", `/people/${person.id}`, changes());
    } catch (error) {
      throw error.current ? new Error(overtaken(error.current)) : error;
    }
    edits.unsaved = null;
    toast("Saved");
    redraw();
  };
  return { id: person.id, update, unsaved, node: el("fieldset", { disabled: Boolean(session.authority) }, form(fields, "Save", save)) };
}

export async function personPage({ session, id }) {
  const [person, groups] = await Promise.all([get(`/people/${id}`), get("/groups")]);
  if (draft?.id === id && edits.unsaved === draft.unsaved) draft.update(person, groups);
  else draft = detailsForm(person, groups, session);
  if (location.hash.startsWith(`#/people/${id}`)) edits.unsaved = draft.unsaved;
  const typing = document.activeElement;
  if (draft.node.contains(typing)) setTimeout(() => typing.focus({ preventScroll: true })); // Moving the form drops the focus.
  const links = [el("a.button", { href: `#/audit?person_id=${id}` }, "Log"), el("a.button", { href: `/api/people/${id}/export`, download: true }, "Download data")];
  return [
    el("a.back", { href: lastSearch }, "‹ People"),
    heading(person.name, flags(person), links, !session.authority && button("Remove", () => remove(person), "caution")),
    followerBanner(session),
    el(".columns", {}, el(".stack", {}, photosCard(person, session), attendanceCard(person), accessCard(person, session)), el(".stack", {}, card("Details", draft.node), consentCard(person, session))),
  ];
}
