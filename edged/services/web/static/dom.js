// Building blocks. Text reaches the page only as text nodes, never as markup.

export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name || "div");
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const ICONS = {
  live: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  people: "M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7M2.5 20a6.5 6.5 0 0 1 13 0M16 4.5a3.3 3.3 0 0 1 0 6.3M18 14.5a6 6 0 0 1 3.5 5.5",
  doors: "M6 21V3h12v18M3 21h18M14.5 12v1",
  visits: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18M12 7v5l3 2",
  review: "M4 6l2 2 3-4M4 15l2 2 3-4M13 7h7M13 16h7",
  audit: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
  health: "M2 12h5l3-7 4 14 3-7h5",
  face: "M3 8V5a2 2 0 0 1 2-2h3M16 3h3a2 2 0 0 1 2 2v3M21 16v3a2 2 0 0 1-2 2h-3M8 21H5a2 2 0 0 1-2-2v-3M9 9v1.5M15 9v1.5M8.5 14.5q3.5 3 7 0",
  yes: "M5 12.5l4.5 4.5L19 7.5",
  no: "M6 6l12 12M18 6L6 18",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Calls `work` again and again for as long as `node` is on the page, but not while the tab is hidden.
export async function poll(node, gapMs, work, failed = () => {}) {
  await sleep(0);
  while (node.isConnected) {
    try {
      if (!document.hidden) await work();
    } catch (error) {
      failed(error);
      await sleep(1000);
    }
    await sleep(gapMs);
  }
}
