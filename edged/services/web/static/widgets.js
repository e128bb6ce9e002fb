// Pieces that several pages use.
import { get, PROMPT_MS } from "./api.js";
import { el, fill, poll } from "./dom.js";

export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, {}, text);
export const note = (...text) => el("p.note", {}, text);
export const empty = (...text) => el("p.empty", {}, text);
export const banner = (text, tone = "warn") => el(`p.banner.${tone}`, {}, text);
export const card = (title, ...children) => el("section.card", {}, title && el("h2", {}, title), children);
export const heading = (title, ...actions) => el("header.heading", {}, el("h1", {}, title), el(".actions", {}, actions));
export const field = (label, input, hint) => el(".field", {}, el("label", {}, el("span", {}, label), input), hint && note(hint));
export const choice = (label, input) => el("label.choice", {}, input, el("span", {}, label));
export const redraw = () => dispatchEvent(new Event("redraw"));

const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return el("time", { datetime: time, title: date.toString() }, (today ? CLOCK : CALENDAR).format(date));
}

// A page sets this to a function that says whether it holds edits which leaving it would lose.
export const edits = { unsaved: null };

let toastTimer;
export function toast(text, failed = false) {
  const node = document.getElementById("toast");
  [node.textContent, node.className] = [text, failed ? "shown bad" : "shown"];
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.className = ""), failed ? 8000 : 3000);
}

// A button that cannot be pressed twice, and that shows what went wrong.
export function button(label, action, tone = "plain") {
  const onclick = async () => {
    node.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error.message, true);
    }
    node.disabled = false;
  };
  const node = el(`button.${tone}`, { type: "button", onclick }, label);
  return node;
}

export function form(children, label, submit, { tone = "primary", beside } = {}) {
  const problem = el("p.problem", { role: "alert" });
  const send = el(`button.${tone}`, {}, label);
  const onsubmit = async (event) => {
    event.preventDefault();
    [send.disabled, problem.textContent] = [true, ""];
    try {
      await submit();
    } catch (error) {
      problem.textContent = error.message;
    }
    send.disabled = false;
  };
  return el("form", { onsubmit }, children, problem, el(".actions", {}, send, beside));
}

export function modal(title, ...children) {
  const node = el("dialog", { "aria-label": title, onclose: () => node.remove() }, el("h2", {}, title), children);
  document.body.append(node);
  node.showModal();
  return node;
}

// Resolves to true once `submit` has succeeded, and to false if the user cancels.
export function ask(title, children, label, submit = () => {}, tone = "primary") {
  return new Promise((resolve) => {
    const done = async () => {
      await submit();
      node.close("done");
    };
    const node = modal(title, form(children, label, done, { tone, beside: button("Cancel", () => node.close()) }));
    node.addEventListener("close", () => resolve(node.returnValue === "done"));
  });
}

export function table(columns, rows) {
  const row = (cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)));
  return el("table", {}, el("thead", {}, el("tr", {}, columns.map((c) => el("th", {}, c)))), el("tbody", {}, rows.map(row)));
}

export function avatar(source, name) {
  return source ? el("img.avatar", { src: source, alt: "", loading: "lazy" }) : el("span.avatar", {}, [...(name ?? "?")][0]);
}

// Puts a box over a picture. Its x, y, width and height are shares of the picture's.
export function placed(box, shares) {
  const [left, top, width, height] = shares.map((share) => `${100 * share}%`);
  Object.assign(box.style, { left, top, width, height });
  if (shares[1] < 0.13) box.classList.add(shares[1] + shares[3] < 0.87 ? "high" : "tall"); // No room for a label above.
  return box;
}

export function liveView(camera) {
  const picture = el("img", { alt: `Camera ${camera}`, hidden: true });
  const [boxes, message] = [el(".boxes"), el("p.message", {}, "Connecting…")];
  const node = el(".view", {}, el(".frame", {}, picture, boxes), message);
  let [frame, shownAt] = [null, 0];

  const box = (face, view) => {
    const label = face.person?.name ?? (face.refusal ? sentence(face.refusal) : "Unknown");
    const score = face.score != null && el("small", {}, face.score.toFixed(1));
    const drawn = el(face.person ? ".box.known" : ".box", {}, el("span", {}, el("bdi", {}, label), score));
    drawn.classList.toggle("leftwards", face.box[0] > view.width / 2);
    return placed(drawn, face.box.map((px, i) => px / (i % 2 ? view.height : view.width)));
  };
  const blank = (why) => {
    [picture.hidden, message.hidden, message.textContent] = [true, false, why];
    fill(boxes);
  };
  const refresh = async () => {
    const view = await get(`/cameras/${camera}/view`, { after: frame }, PROMPT_MS);
    frame = view.frame;
    if (!view.picture) return performance.now() - shownAt > PROMPT_MS && blank("No new picture is coming from this camera.");
    shownAt = performance.now();
    [picture.src, picture.hidden, message.hidden] = [view.picture, false, true];
    node.style.setProperty("--aspect", view.width / view.height);
    fill(boxes, view.faces.map((face) => box(face, view)));
  };
  poll(node, 120, refresh, (error) => {
    frame = null;
    blank(error.message);
  });
  return node;
}

// Fills `node` from a route, and again whenever the answer changes.
export function keepFresh(node, path, query, draw, timeoutMs = 3 * PROMPT_MS) {
  let shown;
  const refresh = async () => {
    const answer = await get(path, query, timeoutMs);
    if (JSON.stringify(answer) !== shown) fill(node, draw(answer));
    shown = JSON.stringify(answer);
  };
  poll(node, 1500, refresh, (error) => {
    shown = null;
    fill(node, banner(error.message, "bad"));
  });
  return node;
}

const REASONS = {
  allowed: "Allowed",
  unknown: "Not recognised",
  "not live": "Looked like a photo or a screen",
  "too few looks": "Not seen clearly for long enough",
  "not allowed": "Not in a group that may use this door",
  disabled: "Access is paused",
  "before first day": "Their first day has not come",
  expired: "Access has ended",
  removed: "Had just been removed",
  "outside hours": "Outside their hours",
  "clock not synchronised": "The node's clock is not set, so hours and end dates cannot be checked",
  "gallery stale": "This node has been out of touch with the main one for too long",
  "no PIN set": "Has no PIN, and the door needs one",
  "locked out": "Locked out after wrong PINs",
  "unknown number": "Nobody has the number that was typed",
  "keypad blocked": "The keypad is slowed after many wrong entries",
  "no card number": "Has no card number, and the door needs one",
  "card number does not fit": "Their card number is too long for the reader's format",
  "refused by controller": "The building's controller refused their card number",
  "controller offline": "The building's controller could not be reached",
  "no answer from controller": "The building's controller took their card number and did not answer",
  "too late": "The node was too slow to decide",
  error: "A fault in the node; see its log",
};
export const explain = (reason) => REASONS[reason] ?? sentence(reason);
