// The token, and the requests that carry it.

// Local storage belongs to one port, so a new tab of this dashboard has the token, and no other server does.
const key = "kiln-token";

// call returns the status and the text of a reply. It throws if there is none in time.
export async function call(path, { token = localStorage.getItem(key), timeout = 10_000, ...options } = {}) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(timeout) });
  return { status: response.status, text: await response.text() };
}

let signingIn = null;

// signIn takes the token out of a launch URL, so that the address is safe to share. Calls that overlap share one request,
// since the token may work only once.
export function signIn() {
  signingIn ??= exchange().finally(() => { signingIn = null; });
  return signingIn;
}

async function exchange() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  // A token that was copied with a stray character is refused like any wrong one, and is no error in a header.
  const { status, text } = await call("/session", { method: "POST", token: encodeURIComponent(token) });
  if (status === 200) localStorage.setItem(key, text);
  history.replaceState(null, "", location.pathname + location.search);
}
