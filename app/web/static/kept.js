// What this tab keeps of each thread across a reload.

import { user } from "./shown.js";

const prefix = () => `thread ${JSON.stringify(user)} `;

const NOTHING = {
  draft: null, // null until something is typed after the last Send
  replacing: null, // whether the draft replaces a message that got no reply, or null if nobody has said
  sent: null, // the last message, until it is known to have a reply
  notes: {}, // by message id
};

export const kept = (thread) => ({ ...NOTHING, ...JSON.parse(sessionStorage[prefix() + thread] ?? "{}") });

export function keep(thread, changes) {
  sessionStorage[prefix() + thread] = JSON.stringify({ ...kept(thread), ...changes });
}

export function keepNote(thread, message, changes) {
  const { notes } = kept(thread);
  keep(thread, { notes: { ...notes, [message]: { ...notes[message], ...changes } } });
}

/** The ids of the user's threads of which something is kept. */
export function keptThreads() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(prefix()));
  return keys.map((key) => key.slice(prefix().length)).sort();
}

/** Of one thread, or of all the user's. */
export function dropKept(thread) {
  for (const id of thread ? [thread] : keptThreads()) sessionStorage.removeItem(prefix() + id);
}
