// The JSON API. A failure is thrown as an Error whose message can be shown as it is.

const SILENT = "The node does not answer.";
const SIGNED_OUT = "You had been signed out, so this was not done. Try again.";
const ADVICE = { "no face": "Use a sharp, well-lit photo in which they look at the camera and the whole head shows." };
// How long a page that claims to show the present waits, before it says that the node does not answer.
export const PROMPT_MS = 5000;

// The node's messages also serve its commands, whose users know these words.
const PLAIN_WORDS = [
  [/\b(a)n (?=external id\b)/gi, "$1 "],
  [/\bexternal id\b/gi, "staff or member number"],
  [/\bmatcher/gi, "recognition method"],
  [/^Damaged picture: .*/s, "The picture is damaged or incomplete. Save it again, or use another."],
];
export const inPlainWords = (text) => PLAIN_WORDS.reduce((plain, [word, better]) => plain.replace(word, better), text);

function failure(answer, status) {
  const text = inPlainWords(answer.plain ?? answer.detail);
  const advice = ADVICE[answer.refusal];
  return Object.assign(new Error(advice ? `${text}. ${advice}` : text), answer, { status });
}

function silence() {
  throw new Error(SILENT);
}

export async function request(method, path, { body, query = {}, token, timeoutMs = 120000 } = {}) {
  const headers = { "X-Requested-With": "edged" };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(`/api${path}?${search}`, { method, headers, body, signal }).catch(silence);
  if (response.ok) return response;
  if (response.status === 401 && path !== "/session") {
    dispatchEvent(new Event("signed-out"));
    throw failure({ detail: SIGNED_OUT }, 401);
  }
  const answer = await response.json().catch(() => ({ detail: "Something went wrong. The node's log says what." }));
  throw failure(answer, response.status);
}

export async function api(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json().catch(silence);
}

export const get = (path, query, timeoutMs) => api("GET", path, { query, timeoutMs });
