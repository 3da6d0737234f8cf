// What every page does: one choice of model and of class, and links that reach their evidence.
(() => {
  const article = document.querySelector("article");
  const kicker = article.querySelector("[data-models]");
  const models = kicker ? JSON.parse(kicker.dataset.models) : [];
  const columns = [...article.querySelectorAll("th[data-model]")];
  const tabs = [...article.querySelectorAll(".tabbed-labels > label")].filter((tab) => models.includes(tab.textContent.trim()));

  // The address holds the chosen model, and everything else follows it.
  function withModel(address, label) {
    const url = new URL(address);
    if (label) url.searchParams.set("model", label);
    else url.searchParams.delete("model");
    return url.href;
  }

  function showModel(menu, links) {
    const asked = new URLSearchParams(location.search).get("model");
    const chosen = (window.chosenModel = menu.value = models.includes(asked) ? asked : "");
    for (const head of columns) {
      const isComparable = [...head.parentElement.children].some((other) => other.dataset.model === chosen);
      const isChosen = head.dataset.model === chosen;
      // A claim's evidence keeps every model that the claim speaks of.
      const isInClaim = head.closest(".claim");
      for (const row of head.closest("table").rows) {
        row.cells[head.cellIndex].hidden = isComparable && !isChosen && !isInClaim;
        row.cells[head.cellIndex].classList.toggle("chosen", Boolean(isChosen && isInClaim));
      }
    }
    for (const row of article.querySelectorAll("tr[data-model]")) {
      const isComparable = [...row.parentElement.children].some((other) => other.dataset.model === chosen);
      row.hidden = isComparable && row.dataset.model !== chosen;
    }
    for (const tab of tabs) {
      if (tab.textContent.trim() === (chosen || kicker.dataset.leadModel || models[0])) tab.control.checked = true;
    }
    for (const link of links) link.href = withModel(link.href, chosen);
    dispatchEvent(new Event("modelchoice"));
  }

  if (models.length > 1) {
    const menu = Object.assign(document.createElement("select"), { id: "model-choice", autocomplete: "off" });
    menu.append(new Option("All models", ""), ...models.map((label) => new Option(label, label)));
    const control = Object.assign(document.createElement("label"), { className: "model-choice" });
    control.append("Model ", menu);
    if (columns.length || tabs.length || article.querySelector(".chart, .tool")) article.querySelector("h1").after(control);
    // Links to other results keep the choice, unless they name a model themselves.
    const links = [...document.links].filter(
      (link) => link.origin === location.origin && /\/results\/.*\.html$/.test(link.pathname) && link.pathname !== location.pathname && !link.search,
    );
    window.chooseModel = (label) => {
      if (label !== window.chosenModel) history.pushState(null, "", withModel(location.href, label));
      showModel(menu, links);
    };
    menu.onchange = () => chooseModel(menu.value);
    for (const tab of tabs) {
      tab.control.addEventListener("change", () => chooseModel(tab.textContent.trim()));
      // The theme would also write the tab into the address, and Back would then return to the wrong one.
      const choose = (event) => {
        event.preventDefault();
        event.stopPropagation();
        tab.control.click();
      };
      tab.addEventListener("click", choose, { capture: true });
    }
    addEventListener("popstate", () => showModel(menu, links));
    addEventListener("pageshow", () => showModel(menu, links));
    showModel(menu, links);
  }

  // From one class's page, another question in the navigation opens on the same class, if it has that.
  const picked = article.querySelector("nav.outputs [data-output][aria-current]")?.textContent.trim();
  for (const link of document.querySelectorAll(".md-nav--primary .md-nav__item--nested a.md-nav__link")) {
    const question = link.closest(".md-nav__item--nested");
    if (link.textContent.trim() !== picked || question.classList.contains("md-nav__item--active")) continue;
    question.querySelector(":scope > label")?.addEventListener("click", () => location.assign(link.href));
  }

  function reveal() {
    const target = document.getElementById(location.hash.slice(1));
    if (!/^(evidence|finding)-/.test(target?.id)) return;
    for (let part = target; part; part = part.parentElement) {
      if (part.tagName === "DETAILS") part.open = true;
      if (part.classList.contains("tabbed-block")) {
        const inputs = part.closest(".tabbed-set").querySelectorAll(":scope > input");
        inputs[[...part.parentElement.children].indexOf(part)].checked = true;
      }
    }
    const isCell = target.tagName === "TD";
    const sought = isCell ? target : (target.id.startsWith("finding") && target.closest(".claim")) || target.parentElement;
    document.querySelector(".sought")?.classList.remove("sought");
    sought.classList.add("sought");
    (sought.matches(".claim") ? sought : target).scrollIntoView({ block: isCell ? "center" : "start" });
  }
  addEventListener("hashchange", reveal);
  addEventListener("load", reveal);

  // The theme leaves these without the name, or the focus, that a screen reader and a keyboard need.
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");
  const letFocus = () => {
    for (const box of document.querySelectorAll(".md-typeset pre > code, .md-typeset__scrollwrap")) box.tabIndex = 0;
  };
  letFocus();
  // It wraps tables only after this script has run.
  new MutationObserver(letFocus).observe(article, { childList: true });
  addEventListener("load", letFocus);
})();
