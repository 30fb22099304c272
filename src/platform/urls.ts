import { isIPv4 } from 'node:net';

export function isLoopbackHost(hostname: string): boolean {
  const host = hostname.toLowerCase();
  return host === 'localhost' || host === '::1' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'));
}

/** HTTPS anywhere, or plain HTTP on loopback. */
export function isSecureUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopbackHost(url.hostname)));
}

export function withoutTrailingSlash(url: string): string {
  return url.endsWith('/') ? url.slice(0, -1) : url;
}

/** Equal for two spellings of one base URL. */
export function canonicalUrl(url: string): string {
  return withoutTrailingSlash(URL.parse(url)?.href ?? url);
}

/** Whether `url` is `base` or lies under it. `/fhir2` is not under `/fhir`, nor is `/fhir/..%2Fadmin`. */
export function isUnder(url: URL, base: URL): boolean {
  if (url.origin !== base.origin || url.username || url.password || /%2f|%5c/i.test(url.pathname)) return false;
  return `${url.pathname}/`.startsWith(`${withoutTrailingSlash(base.pathname)}/`);
}
