// What is known of each thread, and the turns that run on it. A turn goes on while another thread
// is shown. chat.js draws the one in view whenever the "conversation" event fires.

import { events, get, latest, path, request } from "./api.js";
import { dropKept, keep, kept } from "./kept.js";
import { follow, refresh, thread } from "./shown.js";

const POLL = 400; // ms, while a reply is being written
const MOST_STREAMS = 3; // a browser opens six connections to a server
const NOTHING = { entries: [], memories: {}, interrupts: [], progress: { pending: {} } };

const conversations = new Map();
const read = latest();
const streams = new Set();
let watching;

const announce = (detail) => dispatchEvent(new CustomEvent("conversation", { detail }));

/**
 * `view` is the server's. `turn` is the request that this tab is running, and `failed` the last
 * one if it failed: each has a `route`, a `body` and the reply's `html` so far.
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

/** The transcript, as it will be once the server has the message that is being sent. */
export function entriesOf({ view: { entries }, turn, failed }) {
  const { text, message_id: id, replaces, remember } = (turn ?? failed)?.body ?? {};
  if (!text) return entries;
  const place = entries.findIndex((entry) => entry.id && [id, replaces].includes(entry.id));
  const said = entries[place]?.id === id ? entries[place] : { id, role: "user", text, private: !remember };
  return [...(place < 0 ? entries : entries.slice(0, place)), said];
}

follow(async () => {
  const conversation = current();
  clearTimeout(watching);
  announce();
  try {
    const { found } = await read(path`views/${conversation.id}`);
    Object.assign(conversation, { view: found, loaded: true, problem: null });
    dropFailureIfAnswered(conversation);
    watch(conversation, POLL);
  } catch (error) {
    if (error.name === "AbortError") return;
    conversation.problem = error.message;
  }
  announce();
});

/** A turn outlives a broken connection. */
function dropFailureIfAnswered(conversation) {
  const { failed, view, id } = conversation;
  const last = view.entries.at(-1);
  if (!failed || (failed.body.text && !view.entries.some((entry) => entry.id === failed.body.message_id))) return;
  if (view.progress.replying || (last?.role === "assistant" && last.id !== failed.lastId)) {
    conversation.failed = null;
    if (kept(id).draft === failed.body.text) keep(id, { draft: "" });
  }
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
    watch(conversation, replying ? POLL : Math.min(wait * 1.5, 10_000));
  }, wait);
}

export function send(body) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const timezone = timeZone === "Etc/Unknown" ? undefined : timeZone;
  return run({ route: path`threads/${thread}/messages`, body: { ...body, timezone, wait: false } });
}

export const answer = (id, value) => run({ route: path`threads/${thread}/resume`, body: { value: { [id]: value } } });

/** Send the last message again. It keeps its id, so the thread has it once. */
export function retry() {
  const conversation = current();
  const said = entriesOf(conversation).at(-1);
  if (kept(thread).draft.trim() === said.text) keep(thread, { draft: "" });
  if (conversation.failed) return run(conversation.failed);
  return send({ text: said.text, message_id: said.id, remember: !said.private });
}

export async function stop() {
  const conversation = current();
  const { id, turn } = conversation;
  for (;;) {
    const { stopping } = await (await request("POST", path`threads/${id}/stop`)).json();
    if (stopping || !turn || conversation.turn !== turn) return;
    await new Promise((resolve) => setTimeout(resolve, POLL)); // Stop overtook the message
  }
}

async function run({ route, body }) {
  const conversation = current();
  if (isReplying(conversation)) return;
  const turn = { route, body, html: "", lastId: conversation.view.entries.at(-1)?.id };
  const stream = new AbortController();
  Object.assign(conversation, { turn, failed: null });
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
  const progress = { ...view.progress, replying: false };
  conversation.view = { ...view, entries: [...entriesOf(conversation), ...reply], interrupts, progress };
  conversation.turn = null;
}

function fail(conversation, error) {
  const { id, view, turn } = conversation;
  conversation.view = { ...view, progress: { ...view.progress, replying: false } };
  Object.assign(conversation, { turn: null, failed: { ...turn, error: error.message } });
  const typedInTheBox = turn.body.text && !turn.body.replaces;
  if (typedInTheBox && !kept(id).draft) keep(id, { draft: turn.body.text });
}

/** Keep what leaves no memory to read it from later: warnings, refusals and forgets. */
function note(id, { message_id, remembered, warnings, incomplete }, event) {
  const { notes } = kept(id);
  const changes = remembered.filter(({ text }) => !text);
  // A failed write and an unfinished reply are in the server's view.
  const told = event === "reply" && !incomplete ? warnings : notes[message_id]?.warnings;
  keep(id, { notes: { ...notes, [message_id]: { changes, warnings: told } } });
}

/** A stream stays open until its message is remembered. Polling takes over from the oldest. */
function waitForMemories(stream) {
  streams.add(stream);
  if (streams.size > MOST_STREAMS) [...streams][0].abort();
}
