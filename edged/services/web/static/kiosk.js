import { api } from "./api.js";
import { el, fill, icon, poll } from "./dom.js";

const [picture, sign, text, detail, help, dots, pad, keypad, clock] = ["picture", "sign", "text", "detail", "help", "dots", "pad", "keypad", "clock"].map((id) =>
  document.getElementById(id),
);
// What is typed at the keypad goes after this long without a key: soonest once the next person could just press OK,
// or waits to be asked for their own PIN.
const [IDLE_MS, SHORT_IDLE_MS] = [20000, 6000];
const door = new URLSearchParams(location.search).get("door");
const options = (more) => ({ token: location.hash.slice(1), timeoutMs: 10000, ...more });
let settings = { keypad: false, words: { out_of_service: "This door is out of service" } };
let latest = { state: "starting", text: text.textContent };
let entry = null; // While the keypad is open: { number, touched }. The number is null until it has been entered.
let [frame, digits, sending, answers] = [null, "", false, 0];

function put(node, value) {
  if (node.textContent !== (value ?? "")) node.textContent = value ?? "";
}

const leftMs = () => entry.touched + ((entry.number && digits) || latest.challenge ? SHORT_IDLE_MS : IDLE_MS) - performance.now();

function draw() {
  if (entry && leftMs() < 0) [entry, digits] = [null, ""];
  const { words } = settings;
  const asking = entry && { state: "pin", text: entry.number ? words.enter_pin : words.enter_number, detail: entry.number, seconds_left: Math.ceil(leftMs() / 1000) };
  const screen = asking ?? latest;
  put(text, screen.text);
  put(detail, [screen.detail, screen.seconds_left != null && `${screen.seconds_left} s`].filter(Boolean).join(" · "));
  put(help, screen.help);
  put(dots, entry && !entry.number ? digits : "●".repeat(digits.length));
  keypad.hidden = !settings.keypad || screen.state === "pin";
  if (document.body.dataset.state === screen.state) return;
  document.body.dataset.state = screen.state;
  fill(sign, icon({ granted: "yes", offline: "no" }[screen.state] ?? "face"));
}

function show(screen) {
  // An open door makes a half-typed entry needless. A face's prompt waits for it, or would get the rest of its digits.
  const welcomed = screen.state === "granted" && latest.state !== "granted";
  if (welcomed || (!entry && (screen.challenge ?? null) !== (latest.challenge ?? null))) [entry, digits] = [null, ""];
  latest = screen;
  draw();
}

function failed(error) {
  [picture.hidden, frame, entry, digits, settings.keypad] = [true, null, null, "", false];
  const lost = error.status === 401;
  show({ state: "offline", text: lost ? "Open this door's kiosk link on this screen" : settings.words.out_of_service, help: settings.words.help });
}

async function send(path, body) {
  [entry, digits, sending] = [null, "", true];
  await api("POST", path, options({ body, query: { door } })).then(show, failed);
  [sending, answers] = [false, answers + 1];
}

function openKeypad(number = null) {
  [entry, digits] = [{ number, touched: performance.now() }, ""];
  draw();
}

function accept() {
  if (!entry) return send("/kiosk/pin", { challenge: latest.challenge, pin: digits });
  return entry.number ? send("/kiosk/keypad", { number: entry.number, pin: digits }) : openKeypad(digits);
}

function cancel() {
  if (!entry) return send("/kiosk/pin", { challenge: latest.challenge, pin: null });
  [entry, digits] = [null, ""];
}

function press(key) {
  draw(); // An entry whose time has run out must not take this key.
  const digit = /^\d$/.test(key);
  if (sending) return;
  if (digit && settings.keypad && !entry && !latest.challenge) openKeypad();
  if (!entry && !latest.challenge) return;
  if (digit) digits = (digits + key).slice(0, entry && !entry.number ? 20 : 12);
  else if (key === "Backspace" && digits) digits = digits.slice(0, -1);
  else if (key === "Enter" && digits) return accept();
  else if (key === "Escape" || key === "Backspace") cancel();
  if (entry) entry.touched = performance.now();
  draw();
}

const keys = [..."123456789", "Backspace", "0", "Enter"].map((key) => el("button", { type: "button", "data-key": key, onclick: () => press(key) }, key));
fill(pad, keys);
keypad.addEventListener("click", () => openKeypad());
addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault(); // or it would also click the last key touched
  press(event.key);
});

async function refresh() {
  put(clock, new Date().toLocaleTimeString([], { timeStyle: "short" }));
  const before = answers;
  const { view, words, language, keypad: hasKeypad, ...screen } = await api("GET", "/kiosk", options({ query: { door, after: frame } }));
  settings = { keypad: hasKeypad, words };
  document.documentElement.lang = language;
  for (const [node, label] of [[keypad, words.keypad], [keys.at(-3), words.back], [keys.at(-1), words.ok]]) put(node, label);
  frame = view?.frame;
  if (!view) picture.hidden = true;
  else if (view.picture) [picture.src, picture.hidden] = [view.picture, false];
  if (sending || answers !== before) return; // It may be older than the answer to what was typed.
  // The keypad works without the camera, so its answers still show.
  show(view || screen.state !== "idle" ? screen : { state: "offline", text: words.camera_offline, help: words.help });
}

poll(document.body, 100, refresh, failed);
