// Which groups may use each door, and when.
import { api, get } from "./api.js";
import { el } from "./dom.js";
import { ask, badge, banner, button, card, choice, empty, field, heading, modal, note, plural, redraw, toast } from "./widgets.js";

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const OFFICE_HOURS = { days: [0, 1, 2, 3, 4], start: 480, end: 1080 };
const clock = (minutes) => [Math.floor(minutes / 60) % 24, minutes % 60].map((n) => String(n).padStart(2, "0")).join(":");

function dayNames(days) {
  if (days.length === 7) return "Every day";
  const run = days.length > 2 && days.at(-1) - days[0] === days.length - 1;
  return run ? `${DAYS[days[0]]} to ${DAYS[days.at(-1)]}` : days.map((day) => DAYS[day]).join(", ");
}

function describe(rule) {
  if (!rule.hours) return "Any time";
  const spans = rule.windows.map((w) => `${dayNames(w.days)}, ${w.end - w.start === 1440 ? "all day" : `${clock(w.start)}–${clock(w.end)}`}`);
  return spans.length ? `${spans.join("; ")} (${rule.timezone})` : "Never";
}

function windowRow({ days, start, end }) {
  const ticks = DAYS.map((day, number) => el("input", { type: "checkbox", value: day, checked: days.includes(number) }));
  const [from, to] = [start, end].map((minutes) => el("input", { type: "time", value: clock(minutes), required: true }));
  const times = el(".times", {}, field("From", from), field("Until", to), button("Delete", () => row.remove(), "quiet"));
  const row = el(".window", {}, el(".chips", {}, ticks.map((tick) => choice(tick.value, tick))), times);
  row.text = () => {
    const chosen = ticks.filter((tick) => tick.checked).map((tick) => tick.value.toLowerCase());
    if (!chosen.length) throw new Error("Choose at least one day for each set of hours.");
    return `${chosen.join(",")} ${from.value}-${to.value === "00:00" ? "24:00" : to.value}`;
  };
  return row;
}

// Stores a group's hours if its rule is still `seen`. Hours that the user has not seen are shown first.
async function setAccess(door, body, seen) {
  try {
    await api("PUT", `/doors/${door.name}/access`, { body: { ...body, was: seen && { hours: seen.hours, timezone: seen.timezone } } });
  } catch (error) {
    if (error.current === undefined) throw error;
    const now = el("p", {}, el("b", {}, body.group), `: ${error.current ? describe(error.current) : "No access"}`);
    if (!(await ask("Replace this group's hours?", [el("p", {}, error.message), now], "Replace them", undefined, "danger"))) throw new Error("Nothing was changed.");
    await setAccess(door, body, error.current);
  }
}

async function editAccess(door, rule, groups) {
  const group = el("input", { value: rule?.who, list: "groups", required: true, maxlength: 200, readonly: Boolean(rule), autocomplete: "off" });
  const known = el("datalist", { id: "groups" }, groups.map(({ name }) => el("option", { value: name })));
  const rows = el(".stack", {}, (rule?.windows.length ? rule.windows : [OFFICE_HOURS]).map(windowRow));
  const here = rule?.timezone ?? door.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zone = el("select", {}, [...new Set([here, ...Intl.supportedValuesOf("timeZone")])].map((name) => el("option", {}, name)));
  const more = el(".actions", {}, button("Add more hours", () => rows.append(windowRow(OFFICE_HOURS))));
  const timed = el("fieldset.stack", {}, rows, more, note("Hours that end before they start run past midnight."), field("Time zone", zone));
  const onchange = () => (timed.hidden = timed.disabled = !some.checked);
  const radio = (checked) => el("input", { type: "radio", name: "when", checked, onchange });
  const [always, some, never] = [radio(!rule?.hours), radio(rule?.hours?.length > 0), radio(rule?.hours?.length === 0)];
  onchange();
  const save = () => {
    const hours = always.checked ? null : never.checked ? [] : [...rows.children].map((row) => row.text());
    return setAccess(door, { group: group.value, hours, timezone: always.checked ? null : zone.value }, rule);
  };
  const kinds = el(".chips", {}, choice("Any time", always), choice("Certain hours", some), choice("Never", never));
  await ask(`Access to door ${door.name}`, [field("Group", group), known, kinds, timed], "Save", save);
  redraw();
}

function ruleRow(door, rule, groups) {
  const end = async () => {
    const send = () => api("DELETE", `/doors/${door.name}/access`, { query: { group: rule.who } });
    if (await ask("End this group's access?", el("p", {}, el("b", {}, rule.who), ` will no longer open ${door.name}.`), "End access", send, "danger")) redraw();
  };
  const title = el("b", {}, rule.who, " ", badge(rule.is_group ? plural(rule.people, "person", "people") : "By name", rule.people ? "plain" : "warn"));
  const actions = rule.hours_in_config || !rule.is_group
    ? el("small", {}, "Set in the config file")
    : el(".actions", {}, button("Change hours", () => editAccess(door, rule, groups)), !rule.in_config && button("End access", end, "caution"));
  return el("li", {}, el(".about", {}, title, el("small", {}, rule.problem ?? describe(rule))), actions);
}

async function kioskLink(door) {
  const warning = el("p", {}, "The screen that uses the present link stops working until it is given the new one.");
  if (door.has_kiosk_link && !(await ask("Replace the kiosk link?", warning, "Replace it"))) return;
  const link = location.origin + (await api("POST", `/doors/${door.name}/kiosk`)).path;
  const text = el("input", { value: link, readonly: true, onfocus: () => text.select() });
  const hint = "Open it on the screen at the door. It shows that door's camera, takes PINs, and can change nothing. It is shown only this once.";
  const open = el("a.button.primary", { href: link, target: "_blank" }, "Open it here");
  const dialog = modal("Kiosk link", field("Link", text, hint), el(".actions", {}, open, button("Close", () => dialog.close())));
  dialog.addEventListener("close", redraw);
}

async function learnScene(door) {
  const text = el("p", {}, "Do this after moving the camera. Check that nobody is at the door and that nothing covers the lens: the door will trust what it sees next.");
  if (await ask("Learn the empty doorway again?", text, "Learn it", () => api("POST", `/doors/${door.name}/scene`))) redraw();
}

// For whoever stands there, such as a courier. It asks first, since a slip would let them in.
export function openButton(door) {
  const text = el("p", {}, "It unlocks for a few seconds, for whoever is there. The log will say that you opened it.");
  const send = () => api("POST", `/doors/${door.name}/open`, { body: {}, timeoutMs: 10000 });
  const open = async () => (await ask(`Open door ${door.name}?`, text, "Open it", send)) && toast(`Door ${door.name} was opened.`);
  return door.opens_on_request && button(`Open door ${door.name}`, open);
}

function doorCard(door, groups) {
  const facts = [
    badge(`Camera ${door.camera}`),
    door.liveness ? badge("Checks for a live face", "good") : badge("A printed photo opens it", "bad"),
    !door.scene ? badge("A picture that fills the view opens it", "bad") : !door.scene.learned && badge("Has not seen the empty doorway yet", "warn"),
    door.pin && badge("Asks for a PIN", "good"),
    door.keypad && badge("Also opens by number and PIN"),
    door.reader && badge("The building's controller decides"),
    !door.reader && door.relay !== "gpiod" && badge({ fake: "Trial only: no lock is moved" }[door.relay] ?? (door.relay ? `Relay: ${door.relay}` : "Only sends messages")),
  ];
  return card(
    `Door ${door.name}`,
    el(".chips", {}, facts),
    door.trouble && banner(door.trouble),
    door.scene?.trouble && banner(`Door ${door.name}: ${door.scene.trouble}.`),
    el("ul.rows", {}, door.access.map((rule) => ruleRow(door, rule, groups))),
    el(".actions", {}, button("Give a group access", () => editAccess(door, null, groups), "primary"), openButton(door), button("Kiosk link", () => kioskLink(door)), door.scene && button("Learn the doorway again", () => learnScene(door))),
  );
}

export async function doorsPage() {
  const [doors, groups] = await Promise.all([get("/doors"), get("/groups")]);
  const groupRow = ({ name, people }) =>
    el("li", {}, el("a.about", { href: `#/people?${new URLSearchParams({ group: name })}` }, name), el("small", {}, plural(people, "person", "people")));
  const none = card(null, empty("This node has no doors. They are added in its config file."));
  return [
    heading("Doors and groups"),
    el(".columns.wide", {},
      el(".stack", {}, doors.length ? doors.map((door) => doorCard(door, groups)) : none),
      card("Groups", el("ul.rows", {}, groups.map(groupRow)), note("People join and leave groups on their own page."))),
  ];
}
