// Adding photos: from files, or from one of the node's cameras.
import { api } from "./api.js";
import { el, fill } from "./dom.js";
import { ask, button, field, liveView, modal, note, placed, redraw, toast } from "./widgets.js";

const POSES = ["Look straight at the camera", "Turn your head a little to the left", "Turn your head a little to the right", "Look at the camera and smile"];
const DOUBTS = { "someone else": "This looks like someone else who is enrolled.", "different person": "This does not look like their other photos." };

// Resolves to the chosen face's number, or to false. None is chosen to begin with: a guess may enrol a bystander.
async function whichFace({ picture, faces }) {
  const radios = faces.map((_, at) => el("input", { type: "radio", name: "face", required: true, "aria-label": `Face ${at + 1}` }));
  const boxes = faces.map((shares, at) => placed(el("label.box", {}, el("span", {}, radios[at], at + 1)), shares));
  const shown = el(".frame.choosing", {}, el("img", { src: picture, alt: "The uploaded photo" }), boxes);
  const picked = await ask("Which face?", [note(`This photo shows ${faces.length} faces of similar size. Choose this person's.`), shown], "Use this face");
  return picked && radios.findIndex((radio) => radio.checked) + 1;
}

// Runs `send(overrides)`. If the node has a doubt that a person can settle, asks and sends again.
export async function insist(send, overrides = {}) {
  try {
    return await send(overrides);
  } catch (error) {
    if (error.refusal === "several faces" && overrides.face === null) {
      const face = await whichFace(error);
      return face && insist(send, { face });
    }
    if (error.refusal === "not live") {
      const warning = [el("p", {}, `${error.message}.`), el("p", {}, "Whoever held it up chose the face in it. That face would get this person's name and doors.")];
      return (await ask("Use a picture that was not live?", warning, "Use it anyway", undefined, "danger")) && insist(send, { ...overrides, accept_not_live: true });
    }
    if (!DOUBTS[error.refusal]) throw error;
    const warning = [el("p", {}, DOUBTS[error.refusal]), note(error.message), el("p", {}, "A photo of the wrong person gives them this person's name and doors.")];
    return (await ask("Is this the right person?", warning, "Yes, use it", undefined, "danger")) && send({ ...overrides, force: true });
  }
}

export function uploader(person, session) {
  const send = async (file) => {
    if (file.size > session.max_upload_mb * 2 ** 20) throw new Error(`Larger than the limit of ${session.max_upload_mb} MB.`);
    return insist((query) => api("POST", `/people/${person.id}/photos`, { body: file, query }), { face: null });
  };
  const onchange = async () => {
    const problems = [];
    for (const file of input.files) {
      toast(`Adding ${file.name}…`);
      await send(file).then(
        (result) => toast(result ? { added: "Photo added", unchanged: "That photo is here already" }[result.status] : "Photo left out"),
        (error) => problems.push(el("p", {}, el("b", {}, file.name), `: ${error.message}`)),
      );
    }
    redraw();
    if (problems.length) {
      toast("Not every photo could be used", true);
      const dialog = modal("Photos that were not added", problems, el(".actions", {}, button("Close", () => dialog.close())));
    }
  };
  const input = el("input", { type: "file", accept: "image/*,.heic,.heif", multiple: true, hidden: true, onchange });
  return [input, button("Upload photos", () => input.click(), person.photos ? "plain" : "primary")];
}

export function guidedCapture(person, session) {
  const [stage, prompt, problem] = [el("div"), el("p.prompt"), el("p.problem", { role: "alert" })];
  const show = () => fill(stage, liveView(camera.value));
  const camera = el("select", { onchange: show }, session.cameras.map((name) => el("option", {}, name)));
  let step = 0;
  const ready = () => (prompt.textContent = `${step + 1} of ${POSES.length}: ${POSES[step]}`);
  const take = async () => {
    problem.textContent = "";
    try {
      if (await insist((more) => api("POST", `/people/${person.id}/capture`, { query: { camera: camera.value, ...more } }))) step++;
    } catch (error) {
      problem.textContent = error.refusal === "several faces" ? "Only one person should be in view." : error.message;
    }
    if (step < POSES.length) return ready();
    dialog.close();
    toast("Photos added");
  };
  const actions = el(".actions", {}, button("Take photo", take, "primary"), button("Finish", () => dialog.close()));
  const dialog = modal("Take photos", session.cameras.length > 1 && field("Camera", camera), stage, prompt, problem, actions);
  dialog.addEventListener("close", redraw);
  show();
  ready();
}
