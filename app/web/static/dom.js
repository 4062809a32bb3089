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

const drawnAs = new WeakMap();

/**
 * Replace an element's children, but leave those that would look the same, with their focus and
 * whatever is open or typed in them. So a child needs an id if its handlers differ from its twin's.
 */
export function fill(parent, children) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  children.forEach((child, place) => {
    const old = parent.children[place];
    drawnAs.set(child, child.outerHTML);
    if (!old) parent.append(child);
    else if (drawnAs.get(old) !== drawnAs.get(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
  if (hadFocus && !focused.isConnected) ($(focused.id) ?? parent).focus({ preventScroll: true });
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
