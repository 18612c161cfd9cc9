// Keeps a page current: asks for it again, and changes only what differs, so the reader's place, focus and text stay.
(() => {
  const PATIENCE = 20; // times what the last answer took, so that open tabs cost the monitor little
  const LONGEST_WAIT_MS = 30_000;
  const FIELDS = "input:not([type=hidden]), textarea, select";
  const seconds = () => Number(document.body.dataset.follow);
  const typedIn = new WeakSet();
  let shown, shownAt = new Date();

  // What tells an element from its siblings when it has no id: the ids, fields and buttons within it.
  function landmarks(node) {
    if (!(node instanceof Element)) return new Set();
    const all = `[id], ${FIELDS}, button, summary`, own = [...(node.matches(all) ? [node] : []), ...node.querySelectorAll(all)];
    return new Set(own.filter(one => !one.closest(".chart > *")).map(
      one => one.getAttribute("id") ?? [one.nodeName, one.name, one.ariaLabel, one.matches("button") && one.value].join()));
  }

  const kind = node => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const holdsTyping = node => node instanceof Element
    && [node, ...node.querySelectorAll(FIELDS)].some(field => typedIn.has(field) && field.value);

  // For each new child, the old one that it is.
  function pair(olds, news) {
    const free = new Map(), pairs = new Map();
    for (const old of olds) (free.get(kind(old)) ?? free.set(kind(old), new Map()).get(kind(old))).set(old, landmarks(old));
    const take = (node, old) => { pairs.set(node, old); free.get(kind(node)).delete(old); };
    for (const node of news) {
      const own = [...landmarks(node)];
      let best, most = 0;
      for (const [old, marks] of own.length ? free.get(kind(node)) ?? [] : []) {
        const shared = own.filter(mark => marks.has(mark)).length;
        if (shared > most) [best, most] = [old, shared];
      }
      if (best) take(node, best);
    }
    for (const node of news.filter(node => !pairs.has(node))) {
      for (const [old, marks] of free.get(kind(node)) ?? []) if (!marks.size) { take(node, old); break; }
    }
    return pairs;
  }

  function morph(old, node) {
    if (old.isEqualNode(node)) return;
    if (!(old instanceof Element)) return void (old.nodeValue = node.nodeValue);
    if (old.hasAttribute("data-keep")) return;
    const chart = old.matches(".chart"), theirs = name => (old.matches("details") && name === "open") || (chart && name === "class");
    for (const name of old.getAttributeNames()) if (!theirs(name) && !node.hasAttribute(name)) old.removeAttribute(name);
    for (const {name, value} of node.attributes) if (!theirs(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
    if (chart || (old.matches("select") && typedIn.has(old))) return;

    const news = [...node.childNodes], pairs = pair([...old.childNodes], news), kept = new Set(pairs.values());
    for (const child of [...old.childNodes]) if (!kept.has(child) && !holdsTyping(child)) child.remove();
    let place = old.firstChild;
    for (const child of news) {
      const own = pairs.get(child) ?? child;
      while (place && !kept.has(place)) place = place.nextSibling;
      if (own === place) place = place.nextSibling;
      else old.insertBefore(own, place);
      if (own !== child) morph(own, child);
    }
  }

  function show(text) {
    const page = new DOMParser().parseFromString(text, "text/html"), focused = document.activeElement;
    morph(document.querySelector("main"), page.querySelector("main"));
    if (focused !== document.activeElement) focused.focus({preventScroll: true});
    document.title = page.title;
    document.body.dataset.follow = page.body.dataset.follow;
    dispatchEvent(new Event("followed"));
  }

  async function follow() {
    const began = performance.now(), notice = document.getElementById("stale");
    if (!document.hidden) {
      let trouble = "";
      try {
        const answer = await fetch(location.href, {headers: {Accept: "text/html"}, signal: AbortSignal.timeout(2 * LONGEST_WAIT_MS)});
        const text = await answer.text();
        if (answer.redirected && new URL(answer.url).pathname === "/login") trouble = "You are logged out.";
        else if (answer.redirected) return location.replace(answer.url);
        else if (!answer.ok) trouble = "The monitor can no longer show this page; reload it to see why.";
        else {
          if (text !== shown) show(shown = text);
          shownAt = new Date();
        }
      } catch {
        trouble = "The monitor does not answer.";
      }
      const said = trouble && `${trouble} What you see is from ${shownAt.toLocaleString()}.`;
      if (notice.textContent !== said) notice.textContent = said;
    }
    const wait = Math.min(PATIENCE * (performance.now() - began), LONGEST_WAIT_MS);
    if (seconds()) setTimeout(follow, Math.max(1000 * seconds(), wait));
  }

  addEventListener("input", event => typedIn.add(event.target));
  addEventListener("DOMContentLoaded", () => seconds() && setTimeout(follow, 1000 * seconds()));
})();
