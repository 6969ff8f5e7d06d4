export const NO_ANSWER = "The server does not answer.";

/** Fetches from this server. A refusal is thrown as an Error with the server's own message. */
export async function ask(path, options) {
  // From the origin, because the page's own address may hold a password, which fetch refuses.
  const reply = await fetch(new URL(path, location.origin), options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => ({ detail: `The server says ${reply.status}.` }));
  throw new Error(refusal.detail);
}
