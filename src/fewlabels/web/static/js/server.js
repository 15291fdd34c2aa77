// Requests to the server. This file's own address holds the link's token, and so does every request's.

class RequestError extends Error {
  /** `status` is 0 where no reply came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function address(name, query = {}) {
  return new URL(`../../api/${name}?${new URLSearchParams(query)}`, import.meta.url);
}

export async function get(name, query) {
  return request(address(name, query), {}, (response) => response.json());
}

export async function post(name, values, signal) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(values),
    signal,
  };
  return request(address(name), options, (response) => response.json());
}

export async function upload(file) {
  const options = { method: "POST", body: file };
  return request(address("upload", { name: file.name }), options, (response) => response.json());
}

export async function download(name, query) {
  return request(address(name, query), {}, (response) => response.blob());
}

async function request(url, options, read) {
  try {
    const response = await fetch(url, options);
    if (response.ok) return await read(response);
    // A proxy answers for a server that is down with a page of its own.
    if (response.headers.get("Content-Type")?.startsWith("text/plain")) {
      throw new RequestError(response.status, await response.text());
    }
  } catch (error) {
    if (error instanceof RequestError) throw error;
  }
  throw new RequestError(0, "No connection to fewlabels");
}

// The server's time, so that answers from browsers whose clocks differ can be put in order.
const SLOWEST_REPLY_MS = 2000;

let offset = null;
let last = 0;

/** `now` is the server's time in seconds, in the reply to a request that left at `sent`. */
export function setClock(now, sent) {
  if (offset !== null && Date.now() - sent > SLOWEST_REPLY_MS) return;
  offset = 1000 * now - Date.now();
  if (last > 1000 * now + SLOWEST_REPLY_MS) last = 0; // this machine's clock had jumped ahead
}

/** In seconds, and never the same twice. */
export function timestamp() {
  last = Math.max(last + 1, Math.round(Date.now() + offset));
  return last / 1000;
}
