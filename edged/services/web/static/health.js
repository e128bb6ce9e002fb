// This node's health and, in a fleet, every node's.
import { inPlainWords, PROMPT_MS } from "./api.js";
import { el } from "./dom.js";
import { badge, banner, card, heading, keepFresh, note, plural, sentence, table } from "./widgets.js";

function duration(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return plural(Math.floor(seconds / size), unit);
}

const PARTS = { pipeline: "Camera", view: "Camera", stream: "Camera", sink: "Output", broker: "Message broker", outbox: "Message broker", config: "Config file", web: "Console" };

// The node names the part that has the fault as "camera front" or "door main reader".
function trouble(part, text = "") {
  const [kind, ...rest] = part.split(" ");
  const subject = (kind === "door" ? ["Door", rest[0]] : [PARTS[kind] ?? sentence(kind), ...rest]).join(" ");
  if (kind === "config") return `${subject}: the changed file was refused, so the old settings are still in use. The node's log says why.`;
  if (/^\w*(Error|Exception)\w*:|^error:/.test(text)) return `${subject}: something went wrong. The node's log says what.`;
  return inPlainWords(text.startsWith(subject) ? text : `${subject}: ${text}`);
}

const figure = (label, value) => el(".card.figure", {}, el("small", {}, label), el("b", {}, value));

function fleetCard(fleet) {
  const state = (node) => (!node.online ? badge("Offline", "bad") : node.healthy ? badge("Healthy", "good") : badge("Needs attention", "warn"));
  const lag = (node) => (node.lag === 0 ? "Up to date" : node.lag == null ? "Not known" : `${plural(node.lag, "change")} behind`);
  const row = (node) => [
    [el("b", {}, node.node), node.role === "authority" && [" ", badge("Main")]],
    [state(node), node.troubles.map((line) => el("p.note.trouble", {}, trouble(...line.split(/: (.*)/s))))],
    lag(node),
    String(node.people ?? "–"),
    node.version,
    node.seen_s != null && `${duration(node.seen_s)} ago`,
  ];
  return card(
    "Fleet",
    fleet.stale && banner(`This node has not heard from ${fleet.authority} for too long. Its doors deny everyone until it does.`, "bad"),
    el(".scroll", {}, table(["Node", "State", "List of people", "People", "Version", "Last heard"], fleet.nodes.map(row))),
  );
}

const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;

function strangersCard(found) {
  const pair = ({ names, one_person }) =>
    banner(`${names.join(" and ")} ${one_person ? "are probably one person, or twins" : "look alike"}. If they are one person, remove one of them.`);
  const more = found.look_alike_pairs - found.look_alikes.length;
  return card(
    "Strangers who get a name",
    el("p", {}, el("b", {}, `About ${percent(found.rate)}`), `, between ${percent(found.low)} and ${percent(found.high)}. The promise is ${percent(found.promised)}.`),
    note(`Estimated by trying ${found.people.toLocaleString()} enrolled people and ${plural(found.visits, "visit")} as if they were strangers. More people narrow the range.`),
    found.look_alikes.map(pair),
    more > 0 && note(`And ${plural(more, "more pair")}.`),
  );
}

function draw(health) {
  const camera = ([name, c]) => [el("b", {}, name), c.online ? badge("Online", "good") : badge("Offline", "bad"), ...[c.frames, c.reconnects].map((n) => n.toLocaleString())];
  const cameras = Object.entries(health.cameras).map(camera);
  const troubles = Object.entries(health.troubles).map(([part, text]) => banner(trouble(part, text)));
  return [
    health.ok ? banner("Everything on this node is working.", "good") : troubles,
    el(".figures", {},
      figure("People with photos", health.people.toLocaleString()),
      figure("Running for", duration(health.uptime_s)),
      figure("Message broker", health.broker == null ? "Not used" : health.broker ? "Connected" : `Offline, ${health.outbox} waiting`),
      figure("Version", health.version)),
    card("Cameras", cameras.length ? el(".scroll", {}, table(["Camera", "State", "Frames", "Outages"], cameras)) : note("None.")),
    health.strangers?.rate != null && strangersCard(health.strangers),
    health.fleet && fleetCard(health.fleet),
  ];
}

export async function healthPage() {
  return [heading("Health"), keepFresh(el(".stack"), "/health", {}, draw, PROMPT_MS)];
}
