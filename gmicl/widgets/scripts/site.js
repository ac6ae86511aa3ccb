// The site as host: the state lives in the address, as in ?attention.M=30#playground-attention.
import { isSetting } from "./mathematics/scene.js";
import { App } from "./page/app.js";
import { hostExplorers } from "./page/explorer.js";

function hostInSite(root) {
  const [view, start] = [root.dataset.view, JSON.parse(root.dataset.state)];
  let last = {};

  function fromAddress() {
    const [state, asked] = [{ ...start }, new URLSearchParams(location.search)];
    for (const name of Object.keys(start)) {
      try {
        const value = JSON.parse(asked.get(`${view}.${name}`) ?? "");
        if (!isSetting(name, value, state) || (name === "c" && app.view.binary)) continue;
        if (value > app.view.most?.[name]) continue;
        if (name === "c" && value !== state.c) state.white = null;
        state[name] = value;
      } catch {
        // A link that lacks a value, or was cut short, gets the starting one.
      }
    }
    return state;
  }

  function address(state) {
    const url = new URL(location.href);
    for (const name of Object.keys(start)) {
      const [key, text] = [`${view}.${name}`, JSON.stringify(state[name])];
      if (text === JSON.stringify(start[name])) url.searchParams.delete(key);
      else url.searchParams.set(key, text);
    }
    url.hash = root.id;
    return url;
  }

  const app = new App(root, view, start, {
    models: JSON.parse(root.dataset.models),
    keep(state, control) {
      const url = address(state);
      if (url.search === location.search) return;
      // A run of key presses on one control is one step for Back.
      const again = control && control === last.control && Date.now() - last.time < 1000;
      last = { control, time: Date.now() };
      history[again ? "replaceState" : "pushState"](null, "", url);
    },
    link() {
      const url = address(app.state);
      history.replaceState(null, "", url);
      (navigator.clipboard?.writeText(url.href) ?? Promise.reject(new Error())).then(
        () => app.warn("The link is copied."),
        () => app.warn("The link is in the address bar."),
      );
    },
  });
  app.replace(fromAddress());
  // A playground is taller than its still. Until the page has loaded, the browser keeps the
  // reader's place (a link's target, or where they were before a reload) as things grow.
  app.drawNow();
  window.addEventListener("popstate", () => app.replace(fromAddress()));
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".gmicl-playground").forEach(hostInSite));
document.addEventListener("DOMContentLoaded", hostExplorers);
