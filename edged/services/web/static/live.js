// The cameras, and the latest visits.
import { get } from "./api.js";
import { el } from "./dom.js";
import { openButton } from "./doors.js";
import { latestVisits } from "./visits.js";
import { button, card, empty, heading, liveView } from "./widgets.js";

function cameraCard(camera) {
  const resize = () => {
    toggle.textContent = node.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
    node.scrollIntoView({ block: "nearest" });
  };
  const toggle = button("Enlarge", resize, "quiet");
  const node = card(null, el("header", {}, el("h2", {}, `Camera ${camera}`), toggle), liveView(camera));
  return node;
}

export async function livePage({ session }) {
  // Asked first: a live view stops if it is not on the page at once.
  const doors = await get("/doors").catch(() => []); // The cameras are shown even if the doors' file is damaged.
  const cameras = session.cameras.map(cameraCard);
  const none = card(null, empty("This node has no cameras. They are added in its config file."));
  return [heading("Live", doors.map(openButton)), el(".columns.wide.live", {}, el(".cameras", {}, cameras.length ? cameras : none), card("Latest visits", latestVisits(session)))];
}
