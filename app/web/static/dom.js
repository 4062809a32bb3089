// Building elements, and showing what went wrong. Strings become text nodes, never markup.

import { t } from "./words.js";

export const $ = (id) => document.getElementById(id);

/** el("p.note", {title: "…"}, child, …). Children that are empty or false are left out. */
export function el(selector, properties, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(name), properties);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const tag = (text, tone = "plain") => el(`span.tag.${tone}`, {}, text);

export const button = (selector, words, handler) => el(selector, { type: "button", onclick: action(handler) }, t(words));

/** An object's fields, as a list of names and values. */
export function fields(record) {
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const given = Object.entries(record).filter(([, value]) => value !== null);
  return el("dl", {}, given.flatMap(([name, value]) => [el("dt.note", {}, name), el("dd.text", {}, asText(value))]));
}

/**
 * Make an element's children look like these, changing as little as possible. That keeps the focus,
 * the selection, and whatever is open or typed. A child with an id is never turned into another.
 */
export function fill(parent, children) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  patchChildren(parent, children.filter(Boolean));
  if (hadFocus && !focused.isConnected) ($(focused.id) ?? parent).focus({ preventScroll: true });
}

function patchChildren(parent, children) {
  const old = [...parent.childNodes];
  children.forEach((child, place) => (old[place] ? patch(old[place], child) : parent.append(child)));
  for (const extra of old.slice(children.length)) extra.remove();
}

function patch(old, fresh) {
  const isAnother = old.nodeName !== fresh.nodeName || old.classList?.value !== fresh.classList?.value;
  if (isAnother || (old.id && fresh.id && old.id !== fresh.id)) return old.replaceWith(fresh);
  if (old instanceof Text) {
    if (old.data === fresh.data) return;
    let same = 0;
    while (old.data[same] === fresh.data[same]) same += 1;
    return old.replaceData(same, old.length, fresh.data.slice(same));
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  Object.assign(old, { onclick: fresh.onclick, onsubmit: fresh.onsubmit });
  patchChildren(old, [...fresh.childNodes]);
}

/** Wrap a handler, so that its failure is shown, and a double click runs it once. */
export function action(handler) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    // By the second click of two, another card's button may have moved under the pointer.
    if (busy || event?.detail > 1) return;
    busy = true;
    clearProblems();
    try {
      await handler(event);
    } catch (error) {
      report(error);
    }
    busy = false;
  };
}

export function report(error) {
  if (error.name === "AbortError") return; // a newer request took its place
  // An open dialog covers the page, so the message goes inside it.
  const line = [...document.querySelectorAll("dialog[open] [role=alert]")].at(-1) ?? $("problem");
  line.textContent = error.message;
}

export function clearProblems() {
  for (const line of document.querySelectorAll("[role=alert]")) line.textContent = "";
}

export function confirmed(question, verb, ...values) {
  const dialog = $("confirm");
  $("question").textContent = t(question, ...values);
  $("yes").textContent = t(verb);
  $("yes").onclick = () => dialog.close("yes");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
