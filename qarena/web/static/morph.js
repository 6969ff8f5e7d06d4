// Changes the page in place, to look like newly drawn markup. An element that stays is the same element, so it keeps
// its focus, its scrolling, what was typed into it, and a click that has begun on it.

/** Makes the children of `old` like those of `fresh`, which is used up. */
export function morph(old, fresh) {
  const focused = document.activeElement;
  morphChildren(old, fresh);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // Moving an element blurs it.
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Siblings with equal keys are matched in order. */
function keyOf(node) {
  if (node.nodeName === "OUTPUT") return node.nodeName; // A script may have changed its class.
  return `${node.nodeName} ${node.id || (node.dataset?.move ?? node.classList?.[0] ?? "")}`;
}

function morphChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unused.get(keyOf(child))?.shift();
    if (match) update(match, child);
    return match ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  wanted.forEach((child, place) => {
    if (old.childNodes[place] !== child) old.insertBefore(child, old.childNodes[place] ?? null);
  });
}

function update(old, fresh) {
  if (old.nodeName === "OUTPUT" || old.isEqualNode(fresh)) return; // An <output> holds what a script has written.
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  // What was typed gives way once the server's own value changes.
  if (old.nodeName === "INPUT" && old.defaultValue !== fresh.defaultValue) old.value = fresh.defaultValue;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}
