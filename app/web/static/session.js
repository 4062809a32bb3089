// Signing in and out, and clearing the page when the token expires.

import { get } from "./api.js";
import { $, action } from "./dom.js";
import { forgetThread, me } from "./shown.js";
import { t } from "./words.js";

/** Resolves to who the caller is, once they have signed in. */
export async function signIn() {
  const caller = await get("me").catch((error) => {
    if (error.status !== 401) throw error;
    return askForToken();
  });
  const who = JSON.stringify([caller.tenant, caller.user]);
  if (sessionStorage.who && sessionStorage.who !== who) { // the last user's drafts go
    const { token } = sessionStorage;
    sessionStorage.clear();
    if (token) sessionStorage.token = token;
    forgetThread();
  }
  sessionStorage.who = who;
  $("sign-out").hidden = !caller.auth;
  if (caller.auth) watchExpiry();
  return caller;
}

function askForToken() {
  $("expired").hidden = !sessionStorage.who;
  $("sign-in").showModal();
  return new Promise((resolve) => {
    $("sign-in-form").onsubmit = action(async () => {
      const token = $("token").value.trim().replace(/^Bearer\s+/i, "");
      if (!/^[!-~]+$/.test(token)) throw new Error(t("notAToken")); // a header could not carry it
      sessionStorage.token = token;
      $("token").value = "";
      resolve(await get("me"));
      $("sign-in").close();
    });
  });
}

/** The server's clock decides. The token only says when it is worth asking. */
function watchExpiry() {
  const claims = sessionStorage.token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
  const left = JSON.parse(atob(claims)).exp * 1000 - Date.now();
  const ask = () => get("me").catch(() => {}).then(() => sessionStorage.token && watchExpiry());
  setTimeout(ask, Math.min(Math.max(left, 2_000), 60_000));
}

// Loading afresh leaves nothing of the user in the page. A draft waits for the same user's return.
addEventListener("signed-out", () => {
  if (!me) return;
  sessionStorage.removeItem("token");
  document.body.hidden = true;
  location.reload();
});

$("sign-out").onclick = () => {
  sessionStorage.clear();
  location.assign(location.pathname);
};
