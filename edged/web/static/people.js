// The list of people, and the form for a person's details.
import { api, get, request } from "./api.js";
import { el, fill } from "./dom.js";
import { ask, avatar, badge, banner, button, choice, empty, field, heading, note, plural, toast } from "./widgets.js";

const PAGE = 48;
export const photoOf = (person, key = person.photo_keys[0]) => key && `/api/people/${person.id}/photos/${key}`;
export const followerBanner = (session) =>
  session.authority && banner(`People are managed on the node ${session.authority}. Changes made there arrive here.`, "plain");

export function flags(person) {
  return [!person.enabled && badge("Paused", "warn"), person.expired && badge("Ended", "bad"), !person.photos && badge("No photo", "warn")];
}

// Access ends at a moment; the form shows the last day on which it holds.
function lastDay(expires) {
  const date = new Date(new Date(expires) - 1);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
}

function endOf(day) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + 1);
  return date.toISOString();
}

// The fields, and a function that reads only what was changed: it must not undo someone else's edit.
export function detailsFields(person, groups) {
  const text = (value, more) => el("input", { value, maxlength: 200, autocomplete: "off", ...more });
  const [name, externalId, consent, newGroup] = [text(person.name, { required: true }), text(person.external_id), text(person.consent), text("")];
  const until = el("input", { type: "date", max: "2999-12-31", value: person.expires && lastDay(person.expires) });
  const own = person.groups ?? [];
  const others = groups.map((group) => group.name).filter((group) => !own.some((g) => g.toLowerCase() === group.toLowerCase()));
  const ticks = [...own, ...others].map((group) => el("input", { type: "checkbox", value: group, checked: own.includes(group) }));
  const values = () => ({
    name: name.value,
    external_id: externalId.value.trim() || null,
    consent: consent.value.trim() || null,
    expires: until.value ? endOf(until.value) : null,
    groups: [...ticks.filter((tick) => tick.checked).map((tick) => tick.value), newGroup.value.trim()].filter(Boolean),
  });
  const before = values();
  const changed = () => Object.fromEntries(Object.entries(values()).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key])));
  const fields = [
    field("Name", name),
    ticks.length > 0 && el("fieldset", {}, el("legend", {}, "Groups"), el(".chips", {}, ticks.map((tick) => choice(tick.value, tick)))),
    el(".pair", {}, field("New group", newGroup), field("Last day of access", until)),
    el(".pair", {}, field("Staff or member number", externalId, "Needed only if two people share a name."), field("Consent", consent, "How and when they agreed.")),
  ];
  return [fields, changed];
}

async function addPerson() {
  const [fields, changed] = detailsFields({}, await get("/groups"));
  await ask("Add a person", fields, "Continue to photos", async () => {
    location.hash = `#/people/${(await api("POST", "/people", { body: changed() })).id}`;
  });
}

function tile(person) {
  const about = el(".about", {}, el("b", {}, person.name), el("small", {}, [person.external_id, person.groups.join(", ") || "No group"].filter(Boolean).join(" · ")));
  return el("a.tile", { href: `#/people/${person.id}` }, avatar(photoOf(person), person.name), about, flags(person));
}

export async function peoplePage({ session, query }) {
  const [grid, footer] = [el(".tiles"), el(".footer")];
  let turn = 0;
  const load = async (offset = 0) => {
    const mine = ++turn;
    const response = await request("GET", "/people", { query: { q: search.value, group: group.value, offset, limit: PAGE } });
    const [people, total] = [await response.json(), Number(response.headers.get("X-Total-Count"))];
    if (mine !== turn) return;
    if (!offset) fill(grid);
    grid.append(...people.map(tile));
    const nobody = empty(search.value || group.value ? "Nobody matches." : "Nobody is enrolled yet. Only people you add are recognised.");
    fill(footer, total ? note(plural(total, "person", "people")) : nobody, offset + PAGE < total && button("Show more", () => load(offset + PAGE)));
  };
  const oninput = () => load().catch((error) => toast(error.message, true));
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", maxlength: 200, oninput });
  const options = (await get("/groups")).map(({ name }) => el("option", { value: name, selected: name === query.get("group") }, name));
  const group = el("select", { "aria-label": "Group", oninput }, el("option", { value: "" }, "All groups"), options);
  await load();
  const add = !session.authority && button("Add a person", addPerson, "primary");
  return [heading("People", add), followerBanner(session), el(".filters", {}, search, group), grid, footer];
}
