// The form for a person's details. It sends only what was edited, so it cannot undo someone else's edit.
import { api } from "./api.js";
import { el, fill } from "./dom.js";
import { ask, choice, field, note } from "./widgets.js";

const MOMENT = new Intl.DateTimeFormat([], { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });
const LABELS = { name: "Name", starts: "First day of access", expires: "Last day of access", card: "Card number", external_id: "Staff or member number", consent: "Consent" };
export const dayOf = (date) => new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);

// Built from the day's own date: where summer time begins at midnight, a day may have no 00:00.
export function startOf(day, daysLater = 0) {
  const [year, month, date] = day.split("-").map(Number);
  return new Date(new Date(2000, 0).setFullYear(year, month - 1, date + daysLater)).toISOString();
}

// Access begins and ends at moments; the form shows their days. One that was given in the node's time zone stays that day.
const DAYS = { starts: { given: "first_day", later: 0, verb: "Begins" }, expires: { given: "last_day", later: 1, verb: "Ends" } };
const day = (person, key) => person[DAYS[key].given] ?? dayOf(new Date(new Date(person[key]) - DAYS[key].later));
const atMidnightHere = (person, key) => Date.parse(startOf(day(person, key), DAYS[key].later)) === Date.parse(person[key]);
const shown = (person, key) => (key in DAYS && person[key] ? day(person, key) : (person[key] ?? ""));

// Asks first if the details would change whom a door's config means.
export const store = (method, path, body) =>
  api(method, path, { body }).catch(async (error) => {
    if (error.refusal !== "changes access") throw error;
    const warning = [el("p", {}, error.message), note("To keep someone's access, put them in a group that the door allows.")];
    if (!(await ask("This changes who may enter", warning, "Save anyway", undefined, "danger"))) throw new Error("Nothing was changed.");
    return store(method, path, { ...body, force: true });
  });

export function detailsFields(person, groups) {
  const text = (more) => el("input", { maxlength: 200, autocomplete: "off", ...more });
  const date = () => el("input", { type: "date", min: "1971-01-01", max: "9998-12-31" });
  const inputs = { name: text({ required: true }), starts: date(), expires: date(), external_id: text(), card: text({ inputmode: "numeric" }), consent: text() };
  const [newGroup, chips, moments] = [text(), el(".chips"), { starts: note(), expires: note() }];
  const groupsBox = el("fieldset", {}, el("legend", {}, "Groups"), chips);
  const seen = {}; // For each field, the person as they were when it was filled in.
  const edited = () => Object.keys(seen).filter((key) => inputs[key].value !== shown(seen[key], key) || inputs[key].validity.badInput);
  const toggled = () => [...chips.querySelectorAll("input")].filter((tick) => tick.checked !== tick.defaultChecked);
  const toggledTo = (checked) => toggled().filter((tick) => tick.checked === checked).map((tick) => tick.value);

  // Shows the person as they are now, in all but what is being edited.
  function update(now, allGroups) {
    const kept = edited();
    for (const key of Object.keys(inputs).filter((key) => !kept.includes(key))) [seen[key], inputs[key].value] = [now, shown(now, key)];
    const wanted = new Map(toggled().map((tick) => [tick.value.toLowerCase(), tick]));
    const names = [...now.groups, ...allGroups.map((group) => group.name), ...toggled().map((tick) => tick.value)];
    const ticks = names.filter((name, at) => names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) === at).map((name) => {
      const tick = el("input", { type: "checkbox", value: name, checked: now.groups.includes(name) });
      tick.checked = wanted.get(name.toLowerCase())?.checked ?? tick.checked;
      return choice(name, tick);
    });
    fill(chips, ticks);
    groupsBox.hidden = !ticks.length;
    for (const [key, moment] of Object.entries(moments)) {
      moment.hidden = !now[key] || kept.includes(key) || atMidnightHere(now, key);
      if (!moment.hidden) moment.textContent = `${DAYS[key].verb} ${MOMENT.format(new Date(now[key]))}.`;
    }
  }

  function changes() {
    const body = { add_groups: [...toggledTo(true), ...newGroup.value.split(/[,;|]/).map((name) => name.trim())].filter(Boolean), remove_groups: toggledTo(false), was: {} };
    for (const key of edited()) {
      const value = inputs[key].value.trim();
      body[key] = key === "name" ? value : value ? (key in DAYS ? startOf(value, DAYS[key].later) : value) : null;
      body.was[key] = seen[key][key];
    }
    return body;
  }

  // Says what someone else has put in the fields that are being edited. The next save may then replace it.
  function overtaken(now) {
    const keys = edited().filter((key) => seen[key][key] !== now[key]);
    for (const key of keys) seen[key] = now;
    const theirs = keys.map((key) => `${LABELS[key]} is now ${now[key] ? `“${shown(now, key)}”` : "empty"}.`);
    return `Not saved: someone else changed this person. ${theirs.join(" ")} Save again to replace that.`;
  }

  update(person, groups);
  const labelled = (key, hint) => field(LABELS[key], inputs[key], hint);
  const dated = (key) => {
    inputs[key].addEventListener("input", () => (moments[key].hidden = true));
    const box = labelled(key);
    box.append(moments[key]);
    return box;
  };
  const fields = [
    labelled("name"),
    groupsBox,
    field("New group", newGroup, "Separate several with commas."),
    el(".pair", {}, dated("starts"), dated("expires")),
    el(".pair", {}, labelled("external_id", "For the keypad, and to tell namesakes apart."), labelled("card", "For a door that asks the building's controller.")),
    labelled("consent", "How and when they agreed, as in “Yes, form of 3 May”."),
  ];
  const unsaved = () => edited().length > 0 || toggled().length > 0 || newGroup.value.trim() !== "";
  return { fields, update, changes, overtaken, unsaved };
}
