// The form for a person's details. It sends only what was edited, so it cannot undo someone else's edit.
import { el, fill } from "./dom.js";
import { choice, field, note } from "./widgets.js";

const MOMENT = new Intl.DateTimeFormat([], { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });
const LABELS = { name: "Name", expires: "Last day of access", external_id: "Staff or member number", consent: "Consent" };
export const dayOf = (date) => new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);

// Counted from the next day's own start: where summer time begins at midnight, a day may have no 00:00.
function endOf(day) {
  const [year, month, date] = day.split("-").map(Number);
  return new Date(new Date(2000, 0).setFullYear(year, month - 1, date + 1)).toISOString();
}

// Access ends at a moment; the form shows its last day. One that was given in the node's time zone stays that day.
const lastDay = (person) => person.last_day ?? dayOf(new Date(new Date(person.expires) - 1));
const endsAtMidnightHere = (person) => Date.parse(endOf(lastDay(person))) === Date.parse(person.expires);
const shown = (person, key) => (key === "expires" && person.expires ? lastDay(person) : (person[key] ?? ""));

export function detailsFields(person, groups) {
  const text = (more) => el("input", { maxlength: 200, autocomplete: "off", ...more });
  const inputs = { name: text({ required: true }), expires: el("input", { type: "date", min: "1971-01-01", max: "9998-12-31" }), external_id: text(), consent: text() };
  const [newGroup, chips, ending] = [text(), el(".chips"), note()];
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
    ending.hidden = !now.expires || kept.includes("expires") || endsAtMidnightHere(now);
    if (!ending.hidden) ending.textContent = `Ends ${MOMENT.format(new Date(now.expires))}.`;
  }

  function changes() {
    const body = { add_groups: [...toggledTo(true), newGroup.value.trim()].filter(Boolean), remove_groups: toggledTo(false), was: {} };
    for (const key of edited()) {
      const value = inputs[key].value.trim();
      body[key] = key === "name" ? value : value ? (key === "expires" ? endOf(value) : value) : null;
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

  inputs.expires.addEventListener("input", () => (ending.hidden = true));
  update(person, groups);
  const labelled = (key, hint) => field(LABELS[key], inputs[key], hint);
  const until = labelled("expires");
  until.append(ending);
  const fields = [
    labelled("name"),
    groupsBox,
    el(".pair", {}, field("New group", newGroup), until),
    el(".pair", {}, labelled("external_id", "Needed only if two people share a name."), labelled("consent", "How and when they agreed.")),
  ];
  return { fields, update, changes, overtaken };
}
