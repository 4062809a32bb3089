// The Previous and Next buttons under a long list.

import { report } from "./dom.js";
import { t } from "./words.js";

export const PAGE = 50;

/** `section` holds the list and a `.pager`. `load` draws the page at `offset`, and calls `show`. */
export function pager(section, load) {
  const [range, previous, next] = section.querySelector(".pager").children;
  const pages = {
    offset: 0,
    turnTo(start) {
      pages.offset = Math.max(0, start);
      section.querySelector(".cards").scrollTop = 0;
      return load().catch(report);
    },
    show(count, total) {
      if (pages.offset && !count) return pages.turnTo(pages.offset - PAGE);
      range.textContent = total ? t("range", pages.offset + 1, pages.offset + count, total) : "";
      previous.hidden = next.hidden = total <= PAGE;
      previous.disabled = pages.offset === 0;
      next.disabled = pages.offset + PAGE >= total;
    },
  };
  previous.onclick = () => pages.turnTo(pages.offset - PAGE);
  next.onclick = () => pages.turnTo(pages.offset + PAGE);
  return pages;
}
