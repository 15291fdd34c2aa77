// Going from the start screen to the project's page.

import { get } from "../server.js";
import { sleep } from "../signal.js";

/** The page may take over this port, so the link is followed only once the start screen has let go of it. */
export async function leaveFor(link) {
  while (await get("start").catch(() => null)) await sleep(100);
  location.replace(link);
  await new Promise(() => {}); // so that the button stays busy
}
