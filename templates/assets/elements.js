// Builds elements from text nodes only, so that a user's words can never become markup.
window.make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

window.makeMenu = (labels, onchange) =>
  make("select", { onchange, autocomplete: "off" }, ...labels.map((label, place) => make("option", { value: place }, label)));

// A tool's state lives in the address, so that it survives Back and reload, and can be sent to someone.
window.keepInAddress = (state) => history.replaceState(null, "", `#${state}`);

window.followAddress = (restore) => {
  const follow = () => restore(new URLSearchParams(location.hash.slice(1)));
  addEventListener("hashchange", follow);
  addEventListener("pageshow", follow);
  follow();
};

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
