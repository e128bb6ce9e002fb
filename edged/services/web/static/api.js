// The JSON API. A failure is thrown as an Error whose message can be shown as it is.

export async function request(method, path, { body, query = {}, token, timeoutMs = 120000 } = {}) {
  const headers = { "X-Requested-With": "edged" };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(`/api${path}?${search}`, { method, headers, body, signal }).catch(() => {
    throw new Error("The node does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "/session") dispatchEvent(new Event("signed-out"));
  const answer = await response.json().catch(() => ({ detail: "Something went wrong. The node's log says what." }));
  throw Object.assign(new Error(answer.detail), answer, { status: response.status });
}

export async function api(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => api("GET", path, { query });
