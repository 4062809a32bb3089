// Which user, thread, space and tab the page shows. Only this file changes them, and every view follows.
// They are in the address, so a reload shows the same.

import { report } from "./dom.js";

const address = new URLSearchParams(location.search);
const views = [];

/** Who signed in, as GET /api/me tells it. */
export let me;
/** Whose memories and threads are shown. Only an operator's may be another user. */
export let user;
export let thread;
/** The space whose memories are listed in place of the user's, if any. */
export let space = address.get("space") ?? "";
export let tab = address.get("tab") ?? "chat";

/** What every request asks for. The server decides whether the caller may see it. */
export const asked = { user: address.get("user"), tenant: address.get("tenant") };

// randomUUID is missing on plain HTTP beyond localhost.
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** `load` is called whenever what is shown, or what is stored, may have changed. */
export const follow = (load) => views.push(load);

export const refresh = () => Promise.all(views.map(async (load) => load()).map((done) => done.catch(report)));

export function begin(caller, latestThread) {
  me = caller;
  user = (me.operator && asked.user) || me.user;
  return showThread(address.get("thread") || latestThread);
}

/** With no id, a new one. */
export function showThread(id) {
  thread = id || newId();
  return show("thread", thread);
}

export const showSpace = (name) => show("space", (space = name));
export const showTab = (name) => show("tab", (tab = name));

function show(key, value) {
  if (value) address.set(key, value);
  else address.delete(key);
  history.replaceState(null, "", `?${address}`);
  return refresh();
}

/** The page loads afresh, so that nothing of the last user stays. */
export function showUser(id, theirThread) {
  address.set("user", id);
  for (const key of ["thread", "space", "tab"]) address.delete(key);
  if (theirThread) address.set("thread", theirThread);
  location.search = address;
}

export const forgetThread = () => address.delete("thread");
