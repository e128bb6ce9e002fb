// The list of people.
import { get, request } from "./api.js";
import { detailsFields, store } from "./details.js";
import { el, fill } from "./dom.js";
import { lastSeen } from "./visits.js";
import { ask, avatar, badge, banner, button, empty, heading, note, plural, toast } from "./widgets.js";

const PAGE = 48;
export let lastSearch = "#/people";
export const photoOf = (person, key = person.photo_keys[0]) => key && `/api/people/${person.id}/photos/${key}`;
export const followerBanner = (session) =>
  session.authority && banner(`People are managed on the node ${session.authority}. Changes made there arrive here.`, "plain");

export function flags(person) {
  return [person.withdrawn ? badge("Consent withdrawn", "bad") : !person.enabled && badge("Paused", "warn"), person.expired ? badge("Ended", "bad") : person.upcoming && badge("Not started", "plain"), !person.photos && badge("No photo", "warn")];
}

async function addPerson() {
  const details = detailsFields({ groups: [] }, await get("/groups"));
  await ask("Add a person", details.fields, "Continue to photos", async () => {
    const { add_groups: groups, remove_groups, was, ...typed } = details.changes();
    location.hash = `#/people/${(await store("POST", "/people", { ...typed, groups })).id}`;
  });
}

function tile(person) {
  const about = el(".about", {}, el("b", {}, person.name), el("small", {}, [person.external_id, person.groups.join(", ") || "No group"].filter(Boolean).join(" · ")), person.attendance && el("small", {}, lastSeen(person.attendance)));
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
  const oninput = () => {
    // In the address, so that Back finds the search as it was left.
    const filters = new URLSearchParams(Object.entries({ q: search.value, group: group.value }).filter(([, value]) => value));
    history.replaceState(null, "", (lastSearch = `#/people?${filters}`));
    load().catch((error) => toast(error.message, true));
  };
  lastSearch = `#/people?${query}`;
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", maxlength: 200, value: query.get("q"), oninput });
  const options = (await get("/groups")).map(({ name }) => el("option", { value: name, selected: name === query.get("group") }, name));
  const group = el("select", { "aria-label": "Group", oninput }, el("option", { value: "" }, "All groups"), options);
  await load();
  const add = !session.authority && button("Add a person", addPerson, "primary");
  return [heading("People", add), followerBanner(session), el(".filters", {}, search, group), grid, footer];
}
