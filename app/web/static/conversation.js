// What is known of each thread, and the turns that run on it. A turn goes on while another thread
// is shown. chat.js draws the one in view whenever the "conversation" event fires.

import { events, get, latest, path, request } from "./api.js";
import { dropKept, keep, keepNote, kept } from "./kept.js";
import { follow, refresh, thread } from "./shown.js";
import { t } from "./words.js";

const POLL = 400; // ms, while a reply is being written
const SLOWEST_POLL = 4_000;
const MOST_STREAMS = 3; // a browser opens six connections to a server
const NOTHING = { entries: [], memories: {}, interrupts: [], progress: { pending: {} } };

const conversations = new Map();
const read = latest();
const streams = new Set();
let watching;

const announce = (detail) => dispatchEvent(new CustomEvent("conversation", { detail }));

/**
 * `view` is the server's. `turn` is the request that this tab is running, and `failed` the last
 * one if it failed: each has a `body` and the reply's `html` so far.
 */
export function current() {
  if (!conversations.has(thread)) conversations.set(thread, { id: thread, view: NOTHING, loaded: false });
  return conversations.get(thread);
}

/** Of one thread, or of all. */
export function dropConversation(id) {
  if (id) conversations.delete(id);
  else conversations.clear();
  dropKept(id);
}

export const isReplying = ({ turn, view }) => Boolean(turn || view.progress.replying);

/** The transcript as it will be once the turn is logged, or with the message that failed as `unsent`. */
export function entriesOf({ view: { entries }, turn, failed }) {
  const { text, message_id: id, replaces, remember } = (turn ?? failed)?.body ?? {};
  const taken = entries.find((entry) => entry.id === id);
  if (!text || (taken && !turn)) return entries;
  const place = turn ? entries.findIndex((entry) => entry.id && [id, replaces].includes(entry.id)) : -1;
  const said = taken ?? { id, role: "user", text, private: !remember, replaces, unsent: !turn };
  return [...(place < 0 ? entries : entries.slice(0, place)), said];
}

follow(async () => {
  const conversation = current();
  clearTimeout(watching);
  announce();
  try {
    show(conversation, (await read(path`views/${conversation.id}`)).found);
  } catch (error) {
    if (error.name === "AbortError") return;
    conversation.problem = error.message;
    conversation.failed ??= conversation.turn ? null : lostTrack(conversation, "connectionBroke");
    announce();
  }
});

export const load = async (conversation) => show(conversation, await get(path`views/${conversation.id}`));

function show(conversation, view) {
  Object.assign(conversation, { view, loaded: true, problem: null });
  if (!conversation.turn) conversation.failed = failure(conversation);
  if (conversation === current()) watch(conversation, POLL);
  announce();
}

/** Judge by the server's view whether the last request failed. A turn outlives a broken connection or a reload. */
function failure(conversation) {
  const { id, view, failed } = conversation;
  if (failed?.body.value) return view.interrupts.some((pause) => pause.id in failed.body.value) ? failed : null;
  const { sent } = kept(id);
  if (!sent) return null;
  if (!view.entries.some((entry) => entry.id === sent.body.message_id)) return failed ?? lostTrack(conversation, "notSent");
  if (view.progress.replying) return null;
  const hasNewReply = ![sent.body.message_id, sent.lastId].includes(view.entries.at(-1).id);
  if (!hasNewReply && !view.interrupts.length) return failed ?? lostTrack(conversation, "noReply");
  keep(id, { sent: null });
  return null;
}

/** The failure of a message that was sent before a reload. */
function lostTrack({ id }, why) {
  const { sent } = kept(id);
  return sent && { ...sent, error: t(why) };
}

/** Poll for what no stream of this tab will tell: a reply, a memory write or an operator's answer. */
function watch(conversation, wait) {
  const { view } = conversation;
  const { replying, pending } = view.progress;
  const writing = Object.values(pending).some(({ failed }) => !failed);
  if (conversation.turn || !(replying || writing || view.interrupts.length)) return;
  clearTimeout(watching);
  watching = setTimeout(async () => {
    const now = await get(path`progress/${conversation.id}`).catch(() => view.progress);
    if (conversation !== current() || conversation.view !== view) return;
    const stage = ({ html, ...rest }) => JSON.stringify(rest);
    if (stage(now) !== stage(view.progress)) return refresh();
    view.progress = now;
    if (replying) announce("growing");
    watch(conversation, replying ? POLL : Math.min(wait * 1.5, SLOWEST_POLL));
  }, wait);
}

export function send(body) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const timezone = timeZone === "Etc/Unknown" ? undefined : timeZone;
  const last = entriesOf(current()).at(-1);
  if (last?.unsent && last.id !== body.message_id) { // only this tab has its words, so they go back in the box
    keep(thread, { draft: [last.text, kept(thread).draft].filter(Boolean).join("\n\n"), replacing: false });
  }
  run(path`threads/${thread}/messages`, { ...body, timezone, wait: false });
}

export const answer = (id, value) => run(path`threads/${thread}/resume`, { value: { [id]: value } });

export async function stop() {
  const conversation = current();
  const { id, turn } = conversation;
  for (;;) {
    const { stopping } = await (await request("POST", path`threads/${id}/stop`)).json();
    if (stopping || !turn || conversation.turn !== turn) return;
    await new Promise((resolve) => setTimeout(resolve, POLL)); // Stop overtook the message
  }
}

async function run(route, body) {
  const conversation = current();
  if (isReplying(conversation)) return;
  const turn = { body, html: "", lastId: conversation.view.entries.at(-1)?.id };
  const stream = new AbortController();
  Object.assign(conversation, { turn, failed: null });
  if (body.text) keep(conversation.id, { sent: turn });
  announce("sent");
  try {
    for await (const [name, data] of events(route, body, stream.signal)) {
      if (name === "html") {
        if (!turn.html) refresh(); // the thread is in the list by now
        turn.html = data.html;
        if (conversation === current()) announce("growing");
        continue;
      }
      if (conversation.turn === turn) end(conversation, data);
      note(conversation.id, data, name);
      waitForMemories(stream);
      refresh();
    }
  } catch (error) {
    if (conversation.turn === turn) fail(conversation, error);
    refresh();
  }
  streams.delete(stream);
}

/** Show the reply at once. The server's view follows. */
function end(conversation, { interrupts, incomplete }) {
  const { view, turn } = conversation;
  const reply = interrupts.length ? [] : [{ role: "assistant", html: turn.html, incomplete }];
  const progress = { ...view.progress, replying: false, pause: null };
  conversation.view = { ...view, entries: [...entriesOf(conversation), ...reply], interrupts, progress };
  conversation.turn = null;
  if (turn.body.text) keep(conversation.id, { sent: null });
}

function fail(conversation, error) {
  const { view, turn } = conversation;
  conversation.view = { ...view, progress: { ...view.progress, replying: false } };
  Object.assign(conversation, { turn: null, failed: { ...turn, error: error.message } });
}

/** Keep what leaves no memory to read it from later: warnings, refusals and forgets. */
function note(id, { message_id, remembered, warnings, incomplete }, event) {
  keepNote(id, message_id, { changes: remembered.filter(({ text }) => !text) });
  // A failed write and an unfinished reply are in the server's view.
  if (event === "reply") keepNote(id, message_id, { warnings: incomplete ? [] : warnings });
}

/** A stream stays open until its message is remembered. Polling takes over from the oldest. */
function waitForMemories(stream) {
  streams.add(stream);
  if (streams.size > MOST_STREAMS) [...streams][0].abort();
}
