// Calls to the server. URLs are relative, because `langgraph dev` serves the page under a prefix.

import { explain } from "./sentences.js";
import { asked } from "./shown.js";
import { t } from "./words.js";

/** A tag for templates that keeps each value inside its own path segment. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** `body` is sent as JSON, unless it is a file. */
export async function request(method, route, { query, body, accept = "*/*", signal } = {}) {
  const given = Object.entries({ ...asked, ...query }).filter(([, value]) => value);
  const isFile = body instanceof Blob;
  const headers = new Headers({ Accept: accept });
  headers.set("Content-Type", isFile ? "application/octet-stream" : "application/json");
  if (sessionStorage.token) headers.set("Authorization", `Bearer ${sessionStorage.token}`);
  const options = { method, headers, signal, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(`api/${route}?${new URLSearchParams(given)}`, options).catch((error) => {
    throw signal?.aborted ? error : new Error(t("unreachable"));
  });
  if (response.ok) return response;
  const { status } = response;
  const { detail } = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  if (status === 401) dispatchEvent(new Event("signed-out"));
  throw Object.assign(new Error(explain(detail, status)), { status });
}

export const get = async (route, query) => (await request("GET", route, { query })).json();

/** A reader for one view. Each call cancels the last, so a slow answer never covers a newer one. */
export function latest() {
  let controller;
  return async (route, query) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const response = await request("GET", route, { query, signal });
    const found = await response.json();
    signal.throwIfAborted();
    return { found, total: Number(response.headers.get("X-Total-Count")) };
  };
}

/** Run a turn, and yield each [event, data]. EventSource can neither POST nor send a token. */
export async function* events(route, body, signal) {
  const options = { body, signal, query: { html: true }, accept: "text/event-stream" };
  const response = await request("POST", route, options);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let name;
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error(t("connectionBroke"));
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice(6).trim();
      if (!line.startsWith("data:")) continue;
      const data = JSON.parse(line.slice(5));
      if (name === "error") throw new Error(explain(data.detail, 503));
      yield [name, data];
      if (name === "done") return;
    }
  }
}
