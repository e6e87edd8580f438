// Requests to the server. Addresses are relative, so they carry this run's token.

/** The server answered, and said no. */
export class Refusal extends Error {}

/** It could not write to its disk, which may pass. */
export class CannotWrite extends Refusal {}

const [FORBIDDEN, INSUFFICIENT_STORAGE] = [403, 507];

// Browsers finish a request of up to 64 KB even if the tab is closed.
const KEEPALIVE_LENGTH = 60_000;

export function address(path: string, query: Record<string, number | number[]> = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, String(value)]),
  );
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

async function answer(url: string, options?: RequestInit): Promise<Response> {
  const response = await fetch(url, options);
  if (response.ok) return response;
  if (response.status === FORBIDDEN) throw new Error("Another run has taken this port.");
  const body = await response.json().catch(() => ({}));
  const Kind = response.status === INSUFFICIENT_STORAGE ? CannotWrite : Refusal;
  throw new Kind(body.detail ?? "The server failed. Its terminal says why.");
}

export async function get<T>(path: string, query?: Record<string, number>): Promise<T> {
  return (await answer(address(path, query))).json();
}

export async function send<T>(method: string, path: string, content: object = {}): Promise<T> {
  const body = JSON.stringify(content);
  const headers = { "content-type": "application/json" };
  const keepalive = body.length < KEEPALIVE_LENGTH;
  return (await answer(address(path), { method, headers, body, keepalive })).json();
}

export async function picture(url: string): Promise<[ImageBitmap, Headers]> {
  const response = await answer(url);
  return [await createImageBitmap(await response.blob()), response.headers];
}

export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
