// Follows htmx.min.js. The pages work without either; they add saving in place, and the keyboard.
(() => {
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isTyped = (field) =>
    field.type === "radio" ? field.checked : field.matches("textarea, input:not([type=hidden], [type=checkbox], [type=file])") && field.value !== field.defaultValue;
  const typedFields = () => all("main form[hx-post] [name]").filter(isTyped);
  let fading;

  function say(message, isFault = false) {
    clearTimeout(fading);
    one("#said").textContent = isFault ? "" : message;
    one("#fault").textContent = isFault ? message : "";
    if (!isFault) fading = setTimeout(() => (one("#said").textContent = ""), 5000);
  }

  // Saving one form draws the page again. What was typed into the others, and what was unfolded, must outlast that.
  let restore = () => {};
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!detail.shouldSwap || detail.target.id !== "main") return;
    const saved = detail.requestConfig.elt;
    const typed = typedFields().filter((field) => field.form !== saved);
    const places = typed.map((field) => [field.form.getAttribute("id"), field.name, field.value]);
    const unfolded = all("main details[id][open]").filter((fold) => !fold.matches("#fold-decide") || typed.some((field) => fold.contains(field)));
    restore = () => {
      for (const [form, name, value] of places) {
        const field = document.getElementById(form)?.elements[name];
        if (field) field.value = value;
      }
      for (const { id } of unfolded) document.getElementById(id)?.setAttribute("open", "");
      say(one("main").dataset.said);
    };
  });
  document.addEventListener("htmx:afterSwap", () => {
    restore();
    restore = () => {};
  });
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    // Signing in again, in another tab, has changed the token.
    const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${document.body.dataset.csrfCookie}=`));
    if (cookie && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = cookie.split("=")[1];
  });
  document.addEventListener("htmx:responseError", ({ detail }) => say(detail.xhr.responseText.slice(0, 400), true));
  document.addEventListener("htmx:sendError", () => say("The server did not answer. What you typed is still here: save again.", true));
  addEventListener("beforeunload", (event) => {
    if (typedFields().some((field) => field.matches("textarea"))) event.preventDefault();
  });

  document.addEventListener("change", ({ target }) => {
    if (target.id === "keys-on") localStorage.setItem("keys", target.checked ? "on" : "off");
    if (target.id === "tick-all") for (const box of all("[name=case]")) box.checked = target.checked;
    if (target.matches("#tick-all, [name=case]")) {
      const count = all("[name=case]:checked").length;
      one("#ticked").textContent = count ? `${count} ticked` : "Tick all";
    }
    if (target.dataset.largest) {
      target.setCustomValidity(target.files[0]?.size > target.dataset.largest ? "This file is larger than the limit." : "");
    }
  });
  document.addEventListener("click", ({ target }) => {
    for (const menu of all(".menu[open]")) if (!menu.contains(target)) menu.open = false;
    if (target.id === "show-keys") {
      one("#keys-on").checked = localStorage.getItem("keys") !== "off";
      one("#keys").showModal();
    }
  });

  function step(by) {
    const rows = all(".list tbody tr");
    const place = rows.findIndex((row) => row.contains(document.activeElement));
    rows[Math.max(place + by, 0)]?.querySelector(".id a").focus();
  }

  function press(element) {
    if (element.matches("summary")) {
      element.parentElement.open = true;
      element.parentElement.querySelector(".form :is(textarea, input:not([type=hidden]))").focus();
    } else if (element.matches("input, textarea")) element.focus();
    else element.click();
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
    if (key === "Escape") {
      for (const menu of all(".menu[open]")) menu.open = false;
      return target.matches("input, textarea") && target.blur();
    }
    const isWriting = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (isWriting || event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
    if (localStorage.getItem("keys") === "off") return;
    const element = all("[data-key]").find((each) => each.dataset.key === key);
    if (element) press(element);
    else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (key === "x") target.closest(".list tr")?.querySelector("[name=case]")?.click();
    else return;
    event.preventDefault();
  });

  say(one("main").dataset.said);
})();
