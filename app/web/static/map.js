// Entities and relations, drawn as trees. Each branch has its own row, so labels never collide.

import { latest } from "./api.js";
import { openMemory } from "./detail.js";
import { $, action, el, fill, report } from "./dom.js";
import { listName } from "./memories.js";
import { follow, space } from "./shown.js";
import { t } from "./words.js";

const [ENTITIES, RELATIONS] = [40, 80];
const [BOX, GAP, ROW] = [108, 92, 40];
const read = latest();
let typing;

follow(load);

async function load() {
  if ($("map").hidden) return;
  const q = $("find-name").value.trim();
  const { found: { nodes, edges }, total } = await read("entities", { q, space, limit: ENTITIES });
  const names = nodes.filter(({ name }) => name !== "user");
  const distinct = [...new Map(edges.map((e) => [JSON.stringify([e.subject, e.relation, e.object]), e])).values()];
  const places = arrange(distinct.slice(0, RELATIONS));
  const loose = names.filter(({ name }) => !places.some((place) => place.name === name));
  const chip = ({ name, count }) => el("button.tag.good.link", { onclick: () => listName(name) }, `${name} · ${count}`);
  const cut = distinct.length > RELATIONS ? ` ${t("relationCount", RELATIONS, distinct.length)}` : "";
  $("name-count").textContent = t("nameCount", names.length, total) + cut;
  fill($("picture"), [
    places.length > 0 && draw(places),
    el("div.tags", {}, loose.map(chip)),
    !names.length && el("p.empty", {}, t(q ? "noMatch" : "noRelations")),
  ]);
}

$("find-name").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => load().catch(report), 250);
};

/** Breadth first from the user. An entity that is reached again is repeated, which avoids crossings. */
function arrange(edges) {
  const unused = new Set(edges);
  const seen = new Set();
  const places = [];
  let rows = 0;
  const settle = (place) => {
    place.children.forEach(settle);
    place.y = place.children[0]?.y ?? ROW * (rows++ + 0.5);
  };
  for (const name of ["user", ...edges.map((edge) => edge.subject)]) {
    const tree = [{ name, x: 1, children: [] }];
    for (const parent of tree) {
      seen.add(parent.name);
      for (const edge of unused) {
        if (parent.name !== edge.subject && parent.name !== edge.object) continue;
        const name = parent.name === edge.subject ? edge.object : edge.subject;
        const child = { name, edge, parent, again: seen.has(name), x: parent.x + BOX + GAP, children: [] };
        unused.delete(edge);
        seen.add(name);
        parent.children.push(child);
        tree.push(child);
      }
    }
    if (tree.length === 1) continue;
    settle(tree[0]);
    places.push(...tree);
  }
  return places;
}

function draw(places) {
  const width = Math.max(...places.map(({ x }) => x)) + BOX + 1;
  const height = Math.max(...places.map(({ y }) => y)) + ROW / 2;
  const shapes = places.flatMap(({ name, edge, parent, again, x, y }) => [
    ...(edge ? relation(edge, parent, x, y) : []),
    link(again ? "again" : "entity", name, () => listName(name),
      svg("rect", { x, y: y - 14, width: BOX, height: 28, rx: 14 }),
      svg("text", { x: x + BOX / 2, y }, short(name === "user" ? t("you") : name, 15)),
    ),
  ]);
  return svg("svg", { width, height }, ...shapes);
}

function relation(edge, parent, x, y) {
  const start = parent.x + BOX;
  const words = short(edge.relation.replaceAll("_", " "), 11);
  return [
    svg("path", { "data-memory": edge.memory, d: `M${start} ${parent.y} h10 V${y} H${x}` }),
    link("relation", `${edge.subject} ${edge.relation} ${edge.object}`, () => openMemory(edge.memory, { space }),
      svg("text", { x: start + 5 + GAP / 2, y: y - 10 }, parent.name === edge.subject ? `${words} ›` : `‹ ${words}`),
    ),
  ];
}

function link(kind, title, handler, ...children) {
  const anchor = svg("a", { href: "#", class: kind }, svg("title", {}, title), ...children);
  anchor.onclick = action(handler);
  return anchor;
}

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** Cut to so many letter widths. A Chinese character takes two. */
function short(text, room) {
  const kept = [...text].filter((letter) => (room -= letter > "\u2e7f" ? 2 : 1) >= 0);
  return room < 0 ? `${kept.slice(0, -1).join("")}…` : text;
}
