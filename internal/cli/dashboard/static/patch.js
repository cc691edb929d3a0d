// Makes the page look like a new version of it, and keeps the elements that stay. So a selection, an open menu and the
// keyboard's focus outlast an update.

// The content policy lets only this turn text into elements. The server has escaped all that came from the cluster.
const trusted = globalThis.trustedTypes?.createPolicy("kiln", { createHTML: (html) => html });

export function patch(live, html) {
  const fresh = new DOMParser().parseFromString(trusted?.createHTML(html) ?? html, "text/html").getElementById(live.id);
  const focused = document.activeElement;
  patchNode(live, fresh);
  // An element that is moved loses the focus, as does a row that goes to another list.
  if (focused?.id && document.activeElement !== focused) {
    (document.getElementById(focused.id) ?? document.getElementById("title"))?.focus({ preventScroll: true });
  }
}

function patchNode(live, fresh) {
  if (live.isEqualNode(fresh)) return;
  if (live.nodeType !== Node.ELEMENT_NODE) {
    live.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of live.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) live.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) !== value) live.setAttribute(name, value);
  }
  patchChildren(live, fresh);
}

// A child is the same as before if it has the same id. One with no id goes by its place among those of its kind.
function byKey(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const kind = `${node.nodeName}#${node.id ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  }));
}

function patchChildren(live, fresh) {
  const had = byKey(live), wanted = byKey(fresh);
  for (const [key, node] of had) {
    if (!wanted.has(key)) node.remove();
  }
  let place = live.firstChild;
  for (const [key, node] of wanted) {
    const kept = had.get(key);
    if (kept) patchNode(kept, node);
    if (kept === place) place = place.nextSibling;
    else live.insertBefore(kept ?? node, place);
  }
}
