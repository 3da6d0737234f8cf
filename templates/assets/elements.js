// Builds elements from text nodes only, so that a user's words can never become markup.
window.make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

window.makeMenu = (labels, onchange) =>
  make("select", { onchange, autocomplete: "off" }, ...labels.map((label, index) => make("option", { value: index }, label)));

// A tool's state lives in the address, so that it survives Back and reload, and can be sent to someone.
(() => {
  let kept;

  window.keepInAddress = (state) => {
    kept = String(state);
    history.replaceState(null, "", `#${kept}`);
  };

  window.followAddress = (restore) => {
    const follow = () => {
      const fragment = location.hash.slice(1);
      // A link within the page, such as "Skip to content", replaces the fragment but must not reset the tool.
      const isAnchor = document.getElementById(fragment) !== null;
      if (isAnchor && kept !== undefined) {
        // Other scripts read the anchor first.
        if (kept) setTimeout(() => keepInAddress(kept));
        return;
      }
      kept = isAnchor ? "" : fragment;
      restore(new URLSearchParams(fragment));
    };
    addEventListener("hashchange", follow);
    addEventListener("pageshow", follow);
    follow();
  };
})();

window.makeTable = (header, rows) =>
  make(
    "div",
    { className: "scroll", tabIndex: 0 },
    make(
      "table",
      { className: "figures" },
      make("thead", {}, make("tr", {}, ...header.map((name) => make("th", { scope: "col" }, name)))),
      make(
        "tbody",
        {},
        ...rows.map(([name, ...cells]) =>
          make("tr", {}, make("th", { scope: "row" }, name), ...cells.map((cell) => make("td", {}, cell))),
        ),
      ),
    ),
  );
