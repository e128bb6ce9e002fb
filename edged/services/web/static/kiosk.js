import { api } from "./api.js";
import { el, fill, icon, poll } from "./dom.js";

const [picture, sign, text, dots, pad, clock] = ["picture", "sign", "text", "dots", "pad", "clock"].map((id) =>
  document.getElementById(id),
);
const door = new URLSearchParams(location.search).get("door");
const options = (more) => ({ token: location.hash.slice(1), timeoutMs: 10000, ...more });
let [frame, challenge, digits, sending] = [null, null, "", false];

function type(value) {
  digits = value.slice(0, 12);
  dots.textContent = "●".repeat(digits.length);
}

function show(screen) {
  if (screen.challenge !== challenge) type("");
  challenge = screen.challenge;
  if (text.textContent !== screen.text) text.textContent = screen.text;
  if (document.body.dataset.state === screen.state) return;
  document.body.dataset.state = screen.state;
  fill(sign, icon({ granted: "yes", denied: "no", offline: "no" }[screen.state] ?? "face"));
}

function offline(message) {
  [picture.hidden, frame] = [true, null];
  show({ state: "offline", text: message, challenge: null });
}

function failed(error) {
  offline(error.status === 401 ? "Open this door's kiosk link on this screen" : "This door is out of service");
}

async function press(key) {
  if (!challenge || sending) return;
  if (/^\d$/.test(key)) return type(digits + key);
  if (key === "Backspace" && digits) return type(digits.slice(0, -1));
  if (!(key === "Enter" ? digits : ["Escape", "Backspace"].includes(key))) return;
  const body = { challenge, pin: key === "Enter" ? digits : null };
  type("");
  sending = true;
  await api("POST", "/kiosk/pin", options({ body, query: { door } })).then(show, failed);
  sending = false;
}

const LABELS = { Backspace: "Back", Enter: "OK" };
fill(
  pad,
  [..."123456789", "Backspace", "0", "Enter"].map((key) =>
    el("button", { type: "button", "data-key": key, onclick: () => press(key) }, LABELS[key] ?? key),
  ),
);
addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault(); // or it would also click the last key touched
  press(event.key);
});

async function refresh() {
  clock.textContent = new Date().toLocaleTimeString([], { timeStyle: "short" });
  const { view, ...screen } = await api("GET", "/kiosk", options({ query: { door, after: frame } }));
  if (!view) return offline("The camera is offline");
  frame = view.frame;
  if (view.picture) [picture.src, picture.hidden] = [view.picture, false];
  show(screen);
}

poll(document.body, 100, refresh, failed);
