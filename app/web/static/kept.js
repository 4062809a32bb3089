// What this tab keeps of each thread across a reload: the `draft`, and `notes` on its turns.

import { user } from "./shown.js";

const prefix = () => `thread ${JSON.stringify(user)} `;

export const kept = (thread) => ({ draft: "", notes: {}, ...JSON.parse(sessionStorage[prefix() + thread] ?? "{}") });

export function keep(thread, changes) {
  sessionStorage[prefix() + thread] = JSON.stringify({ ...kept(thread), ...changes });
}

/** Of one thread, or of all the user's. */
export function dropKept(thread) {
  for (const key of Object.keys(sessionStorage)) {
    if (thread ? key === prefix() + thread : key.startsWith(prefix())) sessionStorage.removeItem(key);
  }
}
